/* The table `steps`. A step's row goes with the first of its processes that left a recording, or
 * else with the nearest one that started it. */
#include "report/builds/steps.h"
#include "report/runs/derived_tables.h"

#define STORED_AS(rule, kind) .formula = "", .role = (rule), .type = (kind)
#define SUM STORED_AS(COLUMN_SUM, COLUMN_INTEGER)
#define GREATEST STORED_AS(COLUMN_MAX, COLUMN_INTEGER)

static const struct column columns[] = {
    {"step", "", "Its source or output, from the folder where the run began; or its program.",
     STORED_AS(COLUMN_KEY, COLUMN_NAME)},
    {"kind", "", "compile, preprocess, assemble, link, archive, cache_hit or other.",
     STORED_AS(COLUMN_KEY, COLUMN_NAME)},
    {"start_ns", "ns", "When it started, from the start of the run.",
     STORED_AS(COLUMN_KEY, COLUMN_INTEGER)},
    {"wall_ns", "ns", "Time from its start to its end.", SUM},
    {"cpu_ns", "ns", "The CPU time of its processes.", SUM},
    {"max_rss_bytes", "bytes", "The greatest resident size of any of them.", GREATEST},
    {"weighted_ns", "ns", "Its time, with each instant shared among the steps that ran in it.",
     SUM},
    {"alone_ns", "ns", "Time for which it was the only step.", SUM},
    {"tool", "", "The program in which it spent most time.", STORED_AS(COLUMN_LAST, COLUMN_NAME)},
    {"cache", "", "hit, miss or unknown, if it went through a compiler cache.",
     STORED_AS(COLUMN_LAST, COLUMN_NAME)},
    {"exit_code", "", "Its exit status, or 128 more than the signal that killed it.", GREATEST},
    {"unfinished", "", "1 if it was running when the run was cut off or read.", SUM},
    {"inside", "", "The step that ran it, as configure runs a probe.",
     STORED_AS(COLUMN_LAST, COLUMN_NAME)},
};

struct build {
    GPtrArray *steps;
    GHashTable *by_recording; /* arrays of steps */
    GHashTable *cut_short;    /* the first recording of each run whose launches were dropped */
};

static void release(void *state)
{
    struct build *build = state;
    g_ptr_array_unref(build->steps);
    g_hash_table_unref(build->by_recording);
    g_hash_table_unref(build->cut_short);
    g_free(build);
}

/* Without the rest of its run, what the parents saw would give steps that lack their figures. */
static bool is_whole_run(const struct run_set *set, const char *folder)
{
    for (char **path = set->paths; *path; path++) {
        g_autofree char *named = g_canonicalize_filename(*path, NULL);
        if (g_str_has_prefix(folder, named) &&
            (!folder[strlen(named)] || folder[strlen(named)] == '/')) {
            return true;
        }
    }
    return false;
}

static void add_run(struct run_set *set, struct build *build, const char *folder,
                    const GPtrArray *processes)
{
    size_t before = build->steps->len;
    const struct process *first = processes->pdata[0];
    if (is_whole_run(set, folder) && !steps_find(set, folder, processes, build->steps)) {
        g_hash_table_add(build->cut_short, (void *)first->recording);
    }
    for (size_t i = before; i < build->steps->len; i++) {
        struct step *step = build->steps->pdata[i];
        step->recording = step->recording ? step->recording : first->recording;
        if (!g_hash_table_contains(build->by_recording, step->recording)) {
            g_hash_table_insert(build->by_recording, (void *)step->recording, g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(build->by_recording, step->recording), step);
    }
}

static void *prepare(struct run_set *set)
{
    struct build *build = g_new(struct build, 1);
    *build = (struct build){
        g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        g_hash_table_new(NULL, NULL),
    };
    g_autoptr(GHashTable) runs = run_set_by_folder(set);
    g_autoptr(GList) folders = g_list_sort(g_hash_table_get_keys(runs), (GCompareFunc)strcmp);
    for (const GList *folder = folders; folder; folder = folder->next) {
        add_run(set, build, folder->data, g_hash_table_lookup(runs, folder->data));
    }
    return build;
}

static bool declare(struct run_set *set, struct table_declaration *declaration)
{
    (void)set;
    *declaration = (struct table_declaration){
        STEPS_TABLE,
        "A row for each command that a build ran, with its helpers. The command makes it.",
        COLUMNS(columns),
        .order = "-weighted_ns,start_ns",
        .tree = "",
        .keep = "",
        .hints = "varies max_rss_bytes; rank 9; diff wall_ns max_rss_bytes; diff-keys step; "
                 "words kind compile preprocess assemble link archive cache_hit other",
    };
    return true;
}

static const struct build *build_of(const struct run_set *set)
{
    const struct derivation *derivation = derived_tables_find(set, STEPS_TABLE);
    return derivation ? derivation->state : NULL;
}

GPtrArray *steps_of_kept_processes(const struct run_set *set)
{
    GPtrArray *steps = g_ptr_array_new();
    const struct build *build = build_of(set);
    for (size_t i = 0; build && i < set->count; i++) {
        GPtrArray *own = g_hash_table_lookup(build->by_recording, set->processes[i].recording);
        if (own) {
            g_ptr_array_extend(steps, own, NULL, NULL);
        }
    }
    return steps;
}

static struct value figure(int64_t amount)
{
    return (struct value){amount >= 0 ? VALUE_INTEGER : VALUE_UNKNOWN, .integer = amount};
}

static struct value text(struct run_set *set, const char *string)
{
    g_autofree char *valid = string ? g_utf8_make_valid(string, -1) : NULL;
    const struct name *name = valid ? name_pool_string(&set->names, valid) : NULL;
    return (struct value){name ? VALUE_NAME : VALUE_UNKNOWN, .name = name};
}

static void fill(struct run_set *set, const struct process *process, const struct profile *sources,
                 struct table *table)
{
    (void)sources;
    static const char *const outcomes[] = {NULL, "hit", "miss", "unknown"};
    const GPtrArray *steps = g_hash_table_lookup(build_of(set)->by_recording, process->recording);
    for (size_t i = 0; steps && i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        struct value values[COUNT_OF(columns)] = {
            text(set, step->name),
            text(set, step_kind_name(step->kind)),
            figure(MAX(step->start_ns, 0)),
            figure(step->wall_ns),
            figure(step->cpu_ns),
            figure(step->max_rss_bytes),
            figure(step->weighted_ns),
            figure(step->alone_ns),
            text(set, step->tool),
            text(set, outcomes[step->cache]),
            figure(step->exit_code),
            figure(step->is_unfinished),
            text(set, step->outer ? step->outer->name : NULL),
        };
        table_add(table, values);
    }
}

static void add_losses(struct run_set *set, const struct process *process, struct table *warnings)
{
    const struct build *build = build_of(set);
    if (g_hash_table_contains(build->cut_short, process->recording)) {
        derived_tables_add_loss(warnings, "process", STEPS_TABLE,
                                "the run's list of launches is full or damaged, so steps that were "
                                "not profiled are missing");
    }
    const GPtrArray *steps = g_hash_table_lookup(build->by_recording, process->recording);
    for (size_t i = 0; steps && strstr(process->counters, "compile") && i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        if (step->unseen_compiler) {
            g_autofree char *message = g_strdup_printf(
                "%s has a step but no row in compiles: perfshim %s", step->unseen_compiler,
                build_tool_of(step->unseen_compiler) == BUILD_TOOL_UNFOLLOWED
                    ? "does not follow that compiler"
                    : "was not loaded into it");
            derived_tables_add_loss(warnings, "compile", "compile*", message);
        }
    }
}

static struct derived_table steps_table = {declare, fill, prepare, release, add_losses};
REGISTER(derived_table, steps_table);
