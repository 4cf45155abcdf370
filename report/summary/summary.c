#include "report/summary/summary.h"

#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/runs/hints.h"
#include "report/runs/large_build.h"
#include "report/stacks/call_sites.h"

#define DEFAULT_LIMIT 5
#define DEFAULT_DEPTH 4

REGISTRY_DECLARE(summary_section);

static int depth = DEFAULT_DEPTH;

const GOptionEntry summary_flags[] = {
    FLAG_INTEGER("depth", 0, &depth, "N", "Levels of a timer tree; the rest is folded into others"),
    FLAG_SWITCH("all-frames", 0, &call_sites_keep_all_frames,
                "Keep the frames of allocators and of Python's interpreter in stacks"),
    {0},
};

struct section_in_use {
    const struct summary_section *section;
    void *state;
};

#define EACH_SECTION(summary, use) \
    for (struct section_in_use *use = (void *)(summary)->sections->data; use->section; use++)

static int by_order(const void *left, const void *right)
{
    return ((const struct section_in_use *)left)->section->order -
           ((const struct section_in_use *)right)->section->order;
}

static bool is_listed(const char *const *list, const char *name)
{
    return list && g_strv_contains(list, name);
}

/* The released tables have their sections, or are left out on purpose. */
bool summary_is_unclaimed(const struct summary *summary, const struct table_declaration *table)
{
    EACH_SECTION(summary, use) {
        if (is_listed(use->section->keeps, table->name) ||
            is_listed(use->section->reads, table->name)) {
            return false;
        }
    }
    return table->hints && !table->on_request && !hints_released_table(table->name);
}

static bool is_merged(const struct summary *summary, const char *name)
{
    EACH_SECTION(summary, use) {
        if (is_listed(use->section->keeps, name)) {
            return true;
        }
    }
    const struct table_declaration *declaration = run_set_declaration(summary->set, name);
    return declaration && !declaration->on_request &&
           (!declaration->per_process || summary_is_unclaimed(summary, declaration));
}

static bool is_read(const struct summary *summary, const char *name)
{
    EACH_SECTION(summary, use) {
        if (is_listed(use->section->reads, name)) {
            return true;
        }
    }
    return is_merged(summary, name);
}

bool summary_skims(const struct summary *summary, const struct process *process)
{
    return summary->may_skim && process->is_skimmed;
}

/* What a pass does with each table. The sets hold tables' names. */
struct plan {
    struct summary *summary;
    GHashTable *read;
    GHashTable *merged;
};

static bool plan_reads(const char *name, void *plan)
{
    return g_hash_table_contains(((const struct plan *)plan)->read, name);
}

static struct plan plan_of(struct summary *summary, bool skims)
{
    struct plan plan = {summary, g_hash_table_new(g_str_hash, g_str_equal),
                        g_hash_table_new(g_str_hash, g_str_equal)};
    for (size_t i = 0; i < summary->set->declarations->len; i++) {
        const struct table_declaration *table = summary->set->declarations->pdata[i];
        if (is_read(summary, table->name) && (!skims || large_build_skim_reads(table->name))) {
            g_hash_table_add(plan.read, (void *)table->name);
        }
        if (is_merged(summary, table->name) && !(skims && g_str_equal(table->name, "process"))) {
            g_hash_table_add(plan.merged, (void *)table->name);
        }
    }
    return plan;
}

static void plan_clear(struct plan *plan)
{
    g_hash_table_unref(plan->read);
    g_hash_table_unref(plan->merged);
}

static void visit(const struct process *process, const struct profile *profile, void *context)
{
    const struct plan *plan = context;
    struct summary *summary = plan->summary;
    for (size_t i = 0; i < profile->table_count; i++) {
        const struct table *table = profile->tables[i];
        if (table->row_count > 0 && g_hash_table_contains(plan->merged, table->declaration->name)) {
            totals_add(&summary->totals, process, table);
        }
    }
    EACH_SECTION(summary, use) {
        if (use->section->visit) {
            use->section->visit(summary, use->state, process, profile);
        }
    }
}

/* A timeline stands in for usage that was not recorded, and says what the neighbours of a process
 * held when it died. */
static bool needs_timelines(const struct run_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        if (g_str_equal(process->ended, "died") ||
            (process->is_skimmed && process->max_rss_bytes == PROCESS_UNKNOWN)) {
            return true;
        }
    }
    return false;
}

static void visit_all(struct summary *summary, enum naming naming)
{
    struct run_set *set = summary->set;
    struct plan whole = plan_of(summary, false);
    struct plan skim = plan_of(summary, true);
    if (needs_timelines(set)) {
        g_hash_table_add(skim.read, "timeline");
    }
    struct run_pass whole_pass = {naming, plan_reads, .visit = visit, .context = &whole};
    struct run_pass skim_pass = {NAMING_NONE, plan_reads, .visit = visit, .context = &skim,
                                 .unread_columns = large_build_unread_columns};
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        bool skims = summary_skims(summary, process);
        if (!set->is_quiet) {
            progress_show("reading", i, set->count);
        }
        if (process->is_readable) {
            run_set_visit(set, process, skims ? &skim_pass : &whole_pass);
            summary->skimmed_count += skims;
        }
    }
    progress_end();
    plan_clear(&whole);
    plan_clear(&skim);
}

static void free_finding(void *item)
{
    struct finding *finding = item;
    g_free(finding->headline);
    g_ptr_array_unref(finding->evidence);
    g_free(finding);
}

static struct summary *read_set(struct run_set *set, enum naming naming, bool may_skim)
{
    struct summary *summary = g_new(struct summary, 1);
    *summary = (struct summary){
        .set = set,
        .totals = {.set = set},
        .findings = g_ptr_array_new_with_free_func(free_finding),
        .may_skim = may_skim,
        .limit = DEFAULT_LIMIT,
        .depth = (size_t)MAX(depth, 1),
        .sections = g_array_new(true, true, sizeof(struct section_in_use)),
    };
    REGISTRY_EACH(summary_section, entry) {
        struct section_in_use use = {*entry, g_malloc0((*entry)->state_bytes)};
        g_array_append_val(summary->sections, use);
    }
    g_array_sort(summary->sections, by_order);
    visit_all(summary, naming);
    if (!totals_finish(&summary->totals)) {
        summary_free(summary);
        return NULL;
    }
    EACH_SECTION(summary, use) {
        if (use->section->find) {
            use->section->find(summary, use->state);
        }
    }
    findings_finish(summary);
    return summary;
}

struct summary *summary_read(struct run_set *set, enum naming naming)
{
    return read_set(set, naming, false);
}

void summary_print(struct summary *summary, struct screen *screen)
{
    EACH_SECTION(summary, use) {
        if (use->section->print) {
            use->section->print(summary, use->state, screen);
        }
    }
}

void summary_free(struct summary *summary)
{
    if (!summary) {
        return;
    }
    EACH_SECTION(summary, use) {
        if (use->section->release) {
            use->section->release(use->state);
        }
        g_free(use->state);
    }
    g_array_unref(summary->sections);
    g_ptr_array_unref(summary->findings);
    totals_release(&summary->totals);
    arena_release(&summary->arena);
    g_free(summary);
}

bool summary_show(struct run_set *set, int limit, struct screen *screen)
{
    /* Someone who picks processes wants to see those, tools or not. */
    struct summary *summary = read_set(set, NAMING_LINES, !set->is_narrowed);
    if (!summary) {
        return false;
    }
    summary->limit = limit > 0 ? (size_t)limit : DEFAULT_LIMIT;
    summary_print(summary, screen);
    summary_free(summary);
    return true;
}

struct table *summary_table(const struct summary *summary, const char *name)
{
    struct table *table = profile_table(&summary->totals.profile, name);
    return table && table->row_count > 0 ? table : NULL;
}

long double summary_wall_ns(const struct summary *summary)
{
    return cells_maximum(summary_table(summary, "process"), "wall_ns");
}
