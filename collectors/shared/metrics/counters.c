/* A counter's value is the sum of what each thread has added, in rows of their own, and of a shared
 * row that setting and raising adjust. What raising contributes is kept apart, so that a maximum
 * stays a maximum when processes are merged. */
#include "collectors/shared/metrics/counters.h"

#include "collectors/shared/metrics/pair_numbers.h"
#include "collectors/shared/metrics/ratios.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#define MAX_COUNTER_ROWS 262144

struct counter_row {
    cell category;
    cell name;
    cell description;
    cell added;
    _Atomic cell set; /* the value that was set, less what had been added by then */
    _Atomic cell raised;
};

static const struct column columns[] = {
    {"category", "", "The group that it belongs to.", KEY_NAME(struct counter_row, category)},
    {"name", "", "The counter's name.", KEY_NAME(struct counter_row, name)},
    {"description", "", "What it counts.", LAST_NAME(struct counter_row, description),
     .level = true},
    {"added", "", "What was added.", SUM_OF(struct counter_row, added), .hidden = true},
    {"assigned", "", "What setting changed.", SUM_OF(struct counter_row, set), .optional = true,
     .hidden = true},
    {"raised", "", "What maxima changed.", MAX_OF(struct counter_row, raised), .hidden = true},
    {"value", "", "Its value. Processes' values are summed, except that a maximum stays one.",
     INTEGER_FORMULA("added + either(assigned, 0) + either(raised, 0)")},
};

static const struct table_declaration tables[] = {
    {"counters", "A row for each named counter.", COLUMNS(columns), .order = "category,name",
     .hints = "counters regions,passes; rank 110; diff value"},
};

static struct row_store counter_store = {
    "regions",
    ROWS_OF(struct counter_row, tables),
    .key_cells = 2,
    .max_rows = MAX_COUNTER_ROWS,
};
REGISTER(row_store, counter_store);

struct counter {
    name_id description;
    _Atomic bool has_adders;
    _Atomic uint32_t generation;
    struct counter_row *shared;
};

static struct name_quota name_quota = {
    .collector = "regions",
    .what = "counter names and descriptions",
    .max_names = 3 * COUNTERS_MAX,
};
static struct name_pair pairs[COUNTERS_MAX];
static struct pair_numbers numbers = {.pairs = pairs};
static struct counter counters[COUNTERS_MAX];

static struct thread_slot counter_slot = {.bytes = sizeof(struct counter_cells)};

static struct counter_row *shared_row_of(counter_id id)
{
    if (!thread_current() || !pair_numbers_has(&numbers, id)) {
        return NULL;
    }
    struct counter *counter = &counters[id];
    if (!generation_is_current(counter->generation)) {
        counter->shared =
            rows_find_shared(&counter_store, (cell[]){pairs[id].first, pairs[id].second});
        if (!counter->shared) {
            return NULL;
        }
        counter->shared->description = names_recorded(counter->description);
        counter->generation = generation_now();
        ratios_record_inherited();
    }
    return counter->shared;
}

counter_id counter_find(const char *category, const char *name, const char *description)
{
    static struct warning too_many;
    struct name_pair pair = {names_string(&name_quota, category), names_string(&name_quota, name)};
    counter_id id = pair_numbers_find(&numbers, pair, COUNTERS_MAX - 1);
    if (id == 0) {
        warning_repeat(&too_many, 1, "regions",
                       "past the cap of %d counters, the rest count as (overflow)", COUNTERS_MAX);
        return pair_numbers_find(&numbers, (struct name_pair){NAME_OVERFLOW, NAME_OVERFLOW},
                                 COUNTERS_MAX);
    }
    if (description && counters[id].description == NAME_NONE) {
        counters[id].description = names_string(&name_quota, description);
        struct counter_row *shared = shared_row_of(id);
        if (shared) {
            shared->description = counters[id].description;
        }
    }
    return id;
}

/* A signal handler that finds its thread's rows in use adds to the shared row instead. */
COLD static void add_first(counter_id counter, int64_t amount)
{
    struct counter_row *shared = shared_row_of(counter);
    if (!shared) {
        return;
    }
    struct counter_row *own = NULL;
    struct thread *thread = thread_enter();
    if (thread) {
        struct counter_cells *cells = thread_state(thread, &counter_slot);
        own = cells ? rows_find(thread, &counter_store, &shared->category) : NULL;
        if (own) {
            counters[counter].has_adders = true;
            cells->added[counter] = &own->added;
            signal_safe_add(&own->added, amount);
        }
        thread_leave(thread);
    }
    if (!own) {
        __atomic_fetch_add(&shared->added, amount, __ATOMIC_RELAXED);
    }
}

struct counter_cells *counter_cells_of(const struct thread *thread)
{
    return thread_peek(thread, &counter_slot);
}

void counter_add(counter_id counter, int64_t amount)
{
    struct thread *thread = thread_current();
    const struct counter_cells *cells = thread ? counter_cells_of(thread) : NULL;
    if (!cells || !counter_try_add(cells, counter, amount)) {
        add_first(counter, amount);
    }
}

static uint64_t known_part(cell value)
{
    return value == CELL_UNKNOWN ? 0 : (uint64_t)value;
}

/* Sums wrap, so they are taken without sign. */
static uint64_t sum_added(counter_id counter, const struct counter_row *shared)
{
    uint64_t sum = (uint64_t)__atomic_load_n(&shared->added, __ATOMIC_RELAXED);
    struct thread *thread = counters[counter].has_adders ? thread_newest() : NULL;
    for (; thread; thread = thread->older) {
        const struct counter_cells *cells = thread_peek(thread, &counter_slot);
        if (cells && cells->added[counter]) {
            sum += (uint64_t)__atomic_load_n(cells->added[counter], __ATOMIC_RELAXED);
        }
    }
    return sum;
}

void counter_set(counter_id counter, int64_t value)
{
    struct counter_row *shared = shared_row_of(counter);
    if (shared) {
        atomic_store_explicit(&shared->set, (cell)((uint64_t)value - sum_added(counter, shared)),
                              memory_order_relaxed);
        atomic_store_explicit(&shared->raised, CELL_UNKNOWN, memory_order_relaxed);
    }
}

void counter_raise(counter_id counter, int64_t value)
{
    struct counter_row *shared = shared_row_of(counter);
    if (!shared) {
        return;
    }
    int64_t rest = (int64_t)(sum_added(counter, shared) + known_part(shared->set));
    bool has_value = rest != 0 || shared->set != CELL_UNKNOWN;
    if (value > rest || !has_value) {
        cell_raise_shared(&shared->raised, (cell)((uint64_t)value - (uint64_t)rest));
    }
}

int64_t counter_value(counter_id counter)
{
    const struct counter_row *shared = shared_row_of(counter);
    if (!shared) {
        return 0;
    }
    return (int64_t)(sum_added(counter, shared) + known_part(shared->set) +
                     known_part(shared->raised));
}

counter_id counter_newest(void)
{
    return numbers.newest;
}

struct counter_names counter_names_of(counter_id counter)
{
    return (struct counter_names){names_text_of(pairs[counter].first),
                                  names_text_of(pairs[counter].second),
                                  names_text_of(counters[counter].description)};
}
