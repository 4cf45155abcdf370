/* The `counters` table. These work whether or not `regions` is on, so that other collectors can
 * report counts too. Call them outside thread_enter. Every function keeps errno. */
#pragma once

#include "report/core/format.h"
#include "shim/base/signal_safe.h"
#include "shim/record/thread.h"

#define COUNTERS_MAX 8192

/* Valid in forked children too. With 0, which stands for none, the functions do nothing. */
typedef uint32_t counter_id;

/* The counter of this category and name, made if need be. `description` may be NULL. Past the cap
 * it is the counter "(overflow)", with a warning. */
counter_id counter_find(const char *category, const char *name, const char *description);

/* Where each thread adds. One addition cannot be torn by a signal handler's, so it needs no
 * thread_enter. */
struct counter_cells {
    cell *added[COUNTERS_MAX];
};

/* NULL until the thread has added to some counter. */
struct counter_cells *counter_cells_of(const struct thread *thread);

/* False if counter_add is needed, as for a thread's first addition. */
static inline bool counter_try_add(const struct counter_cells *cells, counter_id counter,
                                   int64_t amount)
{
    cell *added = cells->added[counter % COUNTERS_MAX];
    if (LIKELY(added)) {
        signal_safe_add(added, amount);
    }
    return added;
}

void counter_add(counter_id counter, int64_t amount);
void counter_set(counter_id counter, int64_t value);

/* Makes it `value` if that is greater, or if it has no value yet. */
void counter_raise(counter_id counter, int64_t value);

/* Over all threads. */
int64_t counter_value(counter_id counter);

/* Counters are numbered from 1 to this, in the order of their first use. */
counter_id counter_newest(void);

/* The texts are never freed. A description that was not given is "". */
struct counter_names {
    const char *category;
    const char *name;
    const char *description;
};

struct counter_names counter_names_of(counter_id counter);
