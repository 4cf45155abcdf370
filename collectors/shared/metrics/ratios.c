#include "collectors/shared/metrics/ratios.h"

#include "collectors/shared/metrics/pair_numbers.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#define MAX_RATIOS 256

struct ratio_row {
    cell name;
    cell numerator;
    cell denominator;
};

static const struct column columns[] = {
    {"name", "", "The ratio's name.", KEY_NAME(struct ratio_row, name)},
    {"numerator", "", "The counter or latency metric above the line.",
     KEY_NAME(struct ratio_row, numerator)},
    {"denominator", "", "The one below it.", KEY_NAME(struct ratio_row, denominator)},
};

static const struct table_declaration tables[] = {
    {"ratio_definitions", "A row for each ratio that the program defined.", COLUMNS(columns),
     .order = "name", .hints = "counters regions"},
};

static struct row_store ratio_store = {
    "regions",
    ROWS_OF(struct ratio_row, tables),
    .key_cells = 3,
    .max_rows = MAX_RATIOS,
    .survives_reset = true,
};
REGISTER(row_store, ratio_store);

static struct name_quota name_quota = {
    .collector = "regions",
    .what = "names in ratios",
    .max_names = 4 * MAX_RATIOS,
};

/* A definition is a pair of its name and the number of its pair of operands. */
static struct name_pair operands[MAX_RATIOS + 1];
static struct pair_numbers operand_numbers = {.pairs = operands};
static struct name_pair definitions[MAX_RATIOS + 1];
static struct pair_numbers definition_numbers = {.pairs = definitions};
static _Atomic uint32_t recorded_in;

static void record(uint32_t number)
{
    struct name_pair pair = operands[definitions[number].second];
    rows_find_shared(&ratio_store, (cell[]){definitions[number].first, pair.first, pair.second});
}

void ratios_record_inherited(void)
{
    if (definition_numbers.newest == 0 || generation_is_current(recorded_in)) {
        return;
    }
    recorded_in = generation_now();
    for (uint32_t number = 1; number <= definition_numbers.newest; number++) {
        record(number);
    }
}

void ratios_define(const char *name, const char *numerator, const char *denominator)
{
    static struct warning too_many;
    if (!thread_current()) {
        return;
    }
    struct name_pair pair = {names_string(&name_quota, numerator),
                             names_string(&name_quota, denominator)};
    struct name_pair definition = {names_string(&name_quota, name),
                                   pair_numbers_find(&operand_numbers, pair, MAX_RATIOS + 1)};
    uint32_t number = definition.second != 0
                          ? pair_numbers_find(&definition_numbers, definition, MAX_RATIOS + 1)
                          : 0;
    if (number == 0) {
        warning_repeat(&too_many, 1, "regions", "ratios past the first %d are left out",
                       MAX_RATIOS);
        return;
    }
    record(number);
}
