#include "collectors/shared/metrics/latency.h"

#include "collectors/shared/metrics/pair_numbers.h"
#include "collectors/shared/metrics/ratios.h"
#include "report/core/base/assertion.h"
#include "report/core/base/typed_text.h"
#include "shim/record/names.h"

#include <string.h>

#define MAX_LATENCY_ROWS (4 * LATENCY_MAX_KEYS)
#define MAX_PATH_STEPS 256
/* Each takes up to 7.5 KiB for its exact counts. */
#define MAX_EXACT_ROWS 16384
#define OCTAVES 64

/* Numbers from here on are kept for each metric's overflow key. */
#define ORDINARY_KEYS (LATENCY_MAX_KEYS - LATENCY_MAX_METRICS)

/* Each key, and each level above it, has a shared row with no values, so that the tree of levels is
 * complete and shows idle keys. */
struct latency_row {
    cell metric;
    cell path;
    cell level; /* the path, with the metric as its root */
    cell unit;
    struct distribution values;
};

// clang-format off
#define METRIC_COLUMN {"metric", "", "What was measured.", KEY_NAME(struct latency_row, metric)}
#define PATH_COLUMN {"path", "", "The key, such as core;chip;bank.", KEY_NAME(struct latency_row, path)}
#define UNIT_COLUMN \
    {"unit", "", "The unit of its values.", KEY_NAME(struct latency_row, unit), .level = true}
#define VALUES_COLUMN {"measured", "", "The values.", DISTRIBUTION_OF(struct latency_row, values)}
// clang-format on

static const struct column key_columns[] = {
    METRIC_COLUMN,
    PATH_COLUMN,
    UNIT_COLUMN,
    VALUES_COLUMN,
    {"count", "", "Values recorded.", INTEGER_FORMULA("measured.count")},
    {"mean", "", "Their mean.", REAL_FORMULA("measured.mean")},
    {"min", "", "The least.", INTEGER_FORMULA("measured.min")},
    {"p50", "", "The median.", INTEGER_FORMULA("measured.p50")},
    {"p90", "", "The 90th percentile.", INTEGER_FORMULA("measured.p90")},
    {"p99", "", "The 99th percentile.", INTEGER_FORMULA("measured.p99")},
    {"max", "", "The greatest.", INTEGER_FORMULA("measured.max")},
    {"stdev", "", "Their standard deviation.", REAL_FORMULA("measured.stdev")},
    {"total", "", "Their sum.", INTEGER_FORMULA("measured.sum")},
    {"unlisted", "", "Values that latency_values lacks, such as those past 1,023.",
     INTEGER_FORMULA("max(count - measured.exact, 0)")},
};

static const struct column bucket_columns[] = {
    METRIC_COLUMN,
    PATH_COLUMN,
    {"bits", "", "The bit length of its values.", KEY_INDEX, .hidden = true},
    {"lower_bound", "", "The least value in the bucket: 0, 1, 2, 4, 8...",
     INTEGER_FORMULA("floor(pow2(bits - 1))")},
    {"count", "", "Values from there up to the next power of two.",
     OCTAVE_COUNT_OF(struct latency_row, values)},
};

static const struct column exact_columns[] = {
    METRIC_COLUMN,
    PATH_COLUMN,
    {"value", "", "A value from 0 to 1,023.", KEY_INDEX},
    {"count", "", "Times that it was recorded.", EXACT_COUNT_OF(struct latency_row, values)},
};

static const struct column level_columns[] = {
    METRIC_COLUMN,
    {"path", "", "The metric, then the first steps of a key.", KEY_NAME(struct latency_row, level)},
    UNIT_COLUMN,
    VALUES_COLUMN,
    {"count", "", "Values at this level and below.", INTEGER_FORMULA("subtree(measured.count)")},
    {"total", "", "Their sum.", INTEGER_FORMULA("subtree(measured.sum)")},
    {"mean", "", "Their mean.", REAL_FORMULA("total / count")},
    {"min", "", "The least.", INTEGER_FORMULA("subtree_min(measured.min)")},
    {"max", "", "The greatest.", INTEGER_FORMULA("subtree_max(measured.max)")},
    {"branches", "", "Keys one level down.", INTEGER_FORMULA("children(1)")},
    {"count_skew", "", "The greatest count among them over the least; empty if one is idle.",
     REAL_FORMULA("children_max(count) / children_min(count)")},
    {"mean_skew", "", "The same for their means.",
     REAL_FORMULA("if(children_min(count), children_max(mean) / children_min(mean), unknown)")},
    {"leaf_count", "", "The count, if it is a leaf.",
     INTEGER_FORMULA("if(branches, unknown, count)"), .hidden = true},
    {"leaves", "", "Keys at any depth below it that have none below them.",
     INTEGER_FORMULA("if(branches, subtree(branches = 0), 0)")},
    {"idle_leaves", "", "Those of them with no value.",
     INTEGER_FORMULA("if(branches, subtree(leaf_count = 0), 0)")},
    {"leaf_count_skew", "",
     "The greatest count among the leaves over the least; empty if one is idle.",
     REAL_FORMULA("if(branches, subtree_max(leaf_count) / subtree_min(leaf_count), unknown)")},
};

static const struct table_declaration tables[] = {
    {"latency", "A row for each metric and key path that has values.", COLUMNS(key_columns),
     .order = "metric,path", .keep = "count",
     .hints =
         LATENCY_HINTS "; row-unit total mean stdev min p?? max; rank 120; diff mean p99 count; "
                       "diff-keys metric path"},
    {"latency_buckets", "A row for each power-of-two bucket of a metric and key path.",
     COLUMNS(bucket_columns), .order = "metric,path,bits", .repeat = OCTAVES,
     .hints = LATENCY_HINTS},
    {"latency_values", "A row for each value up to 1,023 of a metric and key path.",
     COLUMNS(exact_columns), .order = "metric,path,value", .repeat = ALWAYS_EXACT_LIMIT,
     .hints = LATENCY_HINTS},
    {"latency_levels", "A row for each metric, and for each level of its keys.",
     COLUMNS(level_columns), .order = "path", .tree = "path", .keep = "root(count)",
     .hints = LATENCY_HINTS "; row-unit total mean min max"},
};

static struct row_store latency_store = {
    "regions",           ROWS_OF(struct latency_row, tables), .key_cells = 3,
    .overflow_keeps = 1, .max_rows = MAX_LATENCY_ROWS,
};
REGISTER(row_store, latency_store);

struct metric {
    _Atomic name_id unit;
    _Atomic bool is_exact;
    _Atomic(struct window_series *) series[LATENCY_CLOCKS];
};

static struct name_quota metric_quota = {
    .collector = "regions",
    .what = "latency metrics and units",
    .max_names = 2 * LATENCY_MAX_METRICS,
};
static struct name_quota step_quota = {
    .collector = "regions",
    .what = "names and levels in latency keys",
    .max_names = 6 * LATENCY_MAX_KEYS,
};

static struct name_pair metric_pairs[LATENCY_MAX_METRICS];
static struct pair_numbers metric_numbers = {.pairs = metric_pairs};
static struct metric metrics[LATENCY_MAX_METRICS];

/* A key's pair is its metric's number and its path. */
static struct name_pair key_pairs[LATENCY_MAX_KEYS];
static struct pair_numbers key_numbers = {.pairs = key_pairs};
static _Atomic uint32_t has_rows_in[LATENCY_MAX_KEYS];

struct thread_slot latency_slot = {.bytes = sizeof(struct latency_thread)};

static uint32_t metric_number_of(name_id name)
{
    static struct warning too_many;
    uint32_t number = pair_numbers_find(&metric_numbers, (struct name_pair){name, NAME_NONE},
                                        LATENCY_MAX_METRICS - 1);
    if (number != 0) {
        return number;
    }
    warning_repeat(&too_many, 1, "regions",
                   "past the cap of %d latency metrics, the rest count as (overflow)",
                   LATENCY_MAX_METRICS);
    return pair_numbers_find(&metric_numbers, (struct name_pair){NAME_OVERFLOW, NAME_NONE},
                             LATENCY_MAX_METRICS);
}

static name_id unit_of(uint32_t metric)
{
    name_id unit = metrics[metric].unit;
    return unit != NAME_NONE ? names_recorded(unit) : names_string(NULL, "ns");
}

static struct window_series *series_of(uint32_t metric, enum latency_clock clock)
{
    _Atomic(struct window_series *) *series = &metrics[metric].series[clock];
    struct window_series *none = NULL;
    if (!*series) {
        atomic_compare_exchange_strong(series, &none,
                                       window_series_create(metric_pairs[metric].first, clock));
    }
    return *series;
}

static void add_level_row(uint32_t metric, const cell *row_key)
{
    struct latency_row *row = rows_find_shared(&latency_store, row_key);
    if (row) {
        row->unit = unit_of(metric);
    }
}

static name_id parent_of(name_id path)
{
    const struct recorded_node *node = names_node_of(path);
    return node ? node->parent : NAME_NONE;
}

/* Makes the shared rows of a key and of the levels above it, and fills in the key's `row_key`. */
static void add_level_rows(latency_key key, cell *row_key)
{
    uint32_t metric = key_pairs[key].first;
    name_id steps[MAX_PATH_STEPS];
    size_t depth = 0;
    for (name_id path = key_pairs[key].second; path != NAME_NONE && depth < MAX_PATH_STEPS;
         path = parent_of(path)) {
        steps[depth++] = path;
    }
    row_key[0] = metric_pairs[metric].first;
    row_key[1] = NAME_NONE;
    row_key[2] = row_key[0];
    add_level_row(metric, row_key);
    while (depth-- > 0) {
        const struct recorded_node *node = names_node_of(steps[depth]);
        name_id label = node ? node->label : steps[depth];
        row_key[1] = steps[depth];
        row_key[2] = names_node(NULL, (name_id)row_key[2], label, 0);
        add_level_row(metric, row_key);
    }
    has_rows_in[key] = generation_now();
    ratios_record_inherited();
}

latency_key latency_key_of(name_id metric, name_id path)
{
    static struct warning too_many;
    uint32_t number = metric_number_of(metric);
    if (number == 0) {
        return 0;
    }
    latency_key key =
        pair_numbers_find(&key_numbers, (struct name_pair){number, path}, ORDINARY_KEYS);
    if (key == 0) {
        warning_repeat(&too_many, 1, "regions",
                       "past the cap of %d latency keys, the rest count as (overflow)",
                       LATENCY_MAX_KEYS);
        key = pair_numbers_find(&key_numbers, (struct name_pair){number, NAME_OVERFLOW},
                                LATENCY_MAX_KEYS);
    }
    if (key != 0 && !generation_is_current(has_rows_in[key])) {
        cell row_key[3];
        add_level_rows(key, row_key);
    }
    return key;
}

static name_id path_of(const char *text)
{
    struct text_span rest = {text ? text : "", text ? strnlen(text, NAME_MAX_TEXT_BYTES) : 0};
    struct text_span step;
    name_id path = NAME_NONE;
    for (unsigned depth = 1; path != NAME_OVERFLOW && typed_text_next_item(&rest, ";", &step);
         depth++) {
        if (depth == MAX_PATH_STEPS) {
            /* The last step takes whatever is left. */
            step.length = (size_t)(rest.start + rest.length - step.start);
            rest.length = 0;
        }
        path = names_node(&step_quota, path, names_text(&step_quota, step.start, step.length), 0);
    }
    return path;
}

static void relabel(void *item, void *context)
{
    struct latency_row *row = item;
    uint32_t metric = *(const uint32_t *)context;
    if (row->metric == metric_pairs[metric].first) {
        row->unit = names_recorded(metrics[metric].unit);
    }
}

static void set_unit(uint32_t metric, name_id unit)
{
    name_id earlier = atomic_exchange(&metrics[metric].unit, unit);
    if (earlier == unit) {
        return;
    }
    if (earlier != NAME_NONE) {
        warning_add("regions", "the metric '%.100s' was given two units; the last one is shown",
                    names_text_of(metric_pairs[metric].first));
    }
    rows_each(&latency_store, relabel, &metric);
}

void latency_declare(const char *metric, const char *unit, uint64_t window_length)
{
    uint32_t number = metric_number_of(names_string(&metric_quota, metric));
    if (number != 0 && unit) {
        set_unit(number, names_string(&metric_quota, unit));
        if (strcmp(unit, "ns") != 0) {
            metrics[number].is_exact = true;
        }
    }
    for (int clock = 0; number != 0 && window_length != 0 && clock < LATENCY_CLOCKS; clock++) {
        struct window_series *series = series_of(number, clock);
        if (series) {
            window_series_set_length(series, window_length);
        }
    }
}

latency_key latency_key_find(const char *metric, const char *path, const char *unit)
{
    if (unit) {
        latency_declare(metric, unit, 0);
    }
    return latency_key_of(names_string(&metric_quota, metric), path_of(path));
}

latency_key latency_key_find_exact(const char *metric, const char *path)
{
    latency_key key = latency_key_find(metric, path, NULL);
    if (key != 0 && !metrics[key_pairs[key].first].is_exact) {
        metrics[key_pairs[key].first].is_exact = true;
    }
    return key;
}

/* A row can begin to keep exact counts only while none of its exact groups is open. */
static void keep_exact_counts(struct distribution *values)
{
    static struct warning too_many;
    static _Atomic uint32_t rows;
    static _Atomic uint32_t counted_in;
    for (unsigned i = 0; i < EXACT_GROUPS; i++) {
        if (values->groups[FIRST_EXACT_GROUP + i] != 0) {
            return;
        }
    }
    if (atomic_exchange(&counted_in, generation_now()) != generation_now()) {
        rows = 0;
    }
    if (rows++ < MAX_EXACT_ROWS) {
        values->exact_limit = EXACT_LIMIT;
        return;
    }
    warning_repeat_loss(
        &too_many, 1, "regions", "latency_values",
        "past %d latency keys, summed over threads, latency_values has only values under 64",
        MAX_EXACT_ROWS);
}

COLD static void open_key(struct thread *thread, struct latency_thread *state, latency_key key)
{
    ASSERT(thread->busy && key < LATENCY_MAX_KEYS);
    cell row_key[3];
    add_level_rows(key, row_key);
    struct latency_row *row = rows_find(thread, &latency_store, row_key);
    if (row) {
        row->unit = unit_of(key_pairs[key].first);
        state->keys[key].values = &row->values;
    }
}

void latency_record(struct thread *thread, latency_key key, uint64_t value, int64_t time,
                    enum latency_clock clock)
{
    struct latency_thread *state =
        pair_numbers_has(&key_numbers, key) ? thread_state(thread, &latency_slot) : NULL;
    if (!state) {
        return;
    }
    struct latency_key_state *key_state = &state->keys[key];
    if (!key_state->values) {
        open_key(thread, state, key);
    }
    if (!key_state->values) {
        return;
    }
    if (value > INT64_MAX) {
        static struct warning too_great;
        warning_repeat(&too_great, 1, "regions",
                       "a latency of 2^63 or more, perhaps a negative one, counts as 2^63 - 1");
        value = INT64_MAX;
    }
    if (value >= ALWAYS_EXACT_LIMIT && value < EXACT_LIMIT && key_state->values->exact_limit == 0 &&
        metrics[key_pairs[key].first].is_exact) {
        keep_exact_counts(key_state->values);
    }
    distribution_add_slowly(key_state->values, value);
    struct window_series *series = series_of(key_pairs[key].first, clock);
    struct window_row **own = &state->windows[key_pairs[key].first][clock];
    if (series && !*own) {
        *own = window_series_add_thread(series);
    }
    struct window_row *window = *own;
    key_state->windows[clock] = window;
    time = time > 0 ? time : 0;
    if (window) {
        if (!window_covers(&window->time, time)) {
            window_series_move(series, window, time);
        }
        window_row_add(window, (int64_t)value);
    }
}
