/* The code of GPU kernels over a run: totals for each target, SIMD width and unit, and spills. */
#include "report/cli/cells.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/cli/table_view.h"
#include "report/summary/summary.h"

#include <math.h>

static const struct figure {
    const char *column;
    const char *unit;
    bool is_greatest; /* not a sum */
} figures[] = {
    {"instructions", "", false},           {"registers", "", true},
    {"spill_store_bytes", "bytes", false}, {"spill_load_bytes", "bytes", false},
    {"spill_bytes", "bytes", false},       {"spilled_registers", "", false},
    {"frame_bytes", "bytes", true},        {"shared_bytes", "bytes", true},
};

#define HEADINGS                                                                        \
    "kernels,instructions,max regs,spill stores,spill loads,spill memory,spilled regs," \
    "max frame,max shared,SIMD,<target"

/* What they cost is not measured. */
#define WEIGHT_OF_SPILLS 0.1

struct target {
    const char *name;
    long double simd_width;
    size_t kernels;
    long double figures[COUNT_OF(figures)];
};

struct spill {
    const char *kernel;
    const char *target;
    long double bytes;
    long double registers;
    long double spilled_registers;
};

struct state {
    GTree *targets;     /* by a text of name and width */
    GHashTable *spills; /* by a text of kernel and target, since a kernel may be compiled again */
};

static int by_text(const void *left, const void *right, void *context)
{
    (void)context;
    return strcmp(left, right);
}

static void add_to_target(struct state *state, const struct table *table, const struct row *row)
{
    const char *name = cells_text(table, row, "target");
    long double width = cells_number(table, row, "simd_width");
    g_autofree char *key = g_strdup_printf("%s %4.0Lf", name, width);
    struct target *target = g_tree_lookup(state->targets, key);
    if (!target) {
        target = g_memdup2(&(struct target){name, width, .kernels = 0}, sizeof *target);
        g_tree_insert(state->targets, g_steal_pointer(&key), target);
    }
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        long double value = cells_number(table, row, figures[i].column);
        long double *total = &target->figures[i];
        long double earlier = target->kernels > 0 ? *total : NAN;
        *total = figures[i].is_greatest ? fmaxl(earlier, value) : cells_add(earlier, value);
    }
    target->kernels++;
}

static void note_spills(struct state *state, const struct table *table, const struct row *row)
{
    long double bytes = cells_number(table, row, "spill_store_bytes");
    struct spill spill = {
        cells_text(table, row, "kernel"),
        cells_text(table, row, "target"),
        isnan(bytes) ? cells_number(table, row, "spill_bytes") : bytes,
        cells_number(table, row, "registers"),
        cells_number(table, row, "spilled_registers"),
    };
    if (spill.bytes > 0 || spill.spilled_registers > 0) {
        g_hash_table_insert(state->spills, g_strjoin("\n", spill.kernel, spill.target, NULL),
                            g_memdup2(&spill, sizeof spill));
    }
}

static void visit(struct summary *summary, void *context, const struct process *process,
                  const struct profile *profile)
{
    (void)summary;
    (void)process;
    struct state *state = context;
    const struct table *table = profile_table(profile, "kernel_code");
    EACH_ROW(table, row) {
        if (!state->targets) {
            state->targets = g_tree_new_full(by_text, NULL, g_free, g_free);
            state->spills = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        }
        add_to_target(state, table, row);
        note_spills(state, table, row);
    }
}

static int by_spills(const void *left, const void *right)
{
    const struct spill *first = left;
    const struct spill *second = right;
    int order = compare_numbers(fmaxl(second->bytes, 0), fmaxl(first->bytes, 0));
    if (order == 0) {
        order = compare_numbers(fmaxl(second->spilled_registers, 0),
                                fmaxl(first->spilled_registers, 0));
    }
    return order ? order : strcmp(first->kernel, second->kernel);
}

static void find(struct summary *summary, void *context)
{
    const struct state *state = context;
    size_t count = state->spills ? g_hash_table_size(state->spills) : 0;
    if (count == 0) {
        return;
    }
    struct finding *finding =
        finding_add(summary, FINDING_ADVICE, "register_spills", "%s %s registers to memory",
                    COUNT(count), count == 1 ? "kernel spills" : "kernels spill");
    finding->advice = "Keep fewer values live at once, or allow the kernel more registers.";
    finding->weight = WEIGHT_OF_SPILLS;
    g_autoptr(GList) spills = g_list_sort(g_hash_table_get_values(state->spills), by_spills);
    for (const GList *link = spills; link; link = link->next) {
        const struct spill *spill = link->data;
        g_autofree char *registers =
            spill->registers > 0 ? g_strdup_printf(" with %s registers", COUNT(spill->registers))
                                 : g_strdup("");
        g_autofree char *amount =
            spill->bytes > 0
                ? g_strdup(BYTES(spill->bytes))
                : g_strdup_printf("around %s registers", COUNT(spill->spilled_registers));
        finding_example(finding, "%s spilled on %s%s: %s", amount, spill->target, registers,
                        spill->kernel);
    }
}

static int add_target(void *key, void *value, void *grid)
{
    (void)key;
    const struct target *target = value;
    grid_text(grid, COUNT(target->kernels));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        grid_text(grid, AMOUNT(target->figures[i], figures[i].unit));
    }
    grid_text(grid, COUNT(target->simd_width));
    grid_text(grid, target->name);
    return false;
}

static void print(struct summary *summary, void *context, struct screen *screen)
{
    const struct state *state = context;
    const struct table *units = summary_table(summary, "kernel_code_units");
    if (state->targets) {
        screen_heading(screen, "Kernel code");
        screen_line(screen, STYLE_FAINT, "over every compile");
        struct grid *grid = grid_new(HEADINGS);
        g_tree_foreach(state->targets, add_target, grid);
        grid_print(grid, screen);
    }
    if (units && (units->row_count > 1 || cells_name(units, cells_row(units, 0), "unit"))) {
        screen_end_line(screen);
        table_view_print(
            screen, units,
            "kernels,instructions,max_registers=max regs,spill_store_bytes=spill stores,"
            "spill_load_bytes=spill loads,spill_bytes=spill memory,"
            "spilled_registers=spilled regs,target,unit",
            summary->limit);
    }
}

static void release(void *context)
{
    struct state *state = context;
    g_clear_pointer(&state->targets, g_tree_unref);
    g_clear_pointer(&state->spills, g_hash_table_unref);
}

static struct summary_section kernel_code = {
    .order = 62,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"kernel_code", "kernel_code_units", "kernel_code_totals", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, kernel_code);
