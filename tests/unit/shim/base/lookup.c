#include <criterion/criterion.h>
#include <pthread.h>

#include "report/core/base/hash.h"
#include "shim/base/lookup.h"

/* Enough for several tables that are discarded, and for some in huge pages. */
#define ITEMS 300000

static struct lookup set;
static _Atomic uintptr_t added;

static bool is_found(uintptr_t item)
{
    return lookup_find(&set, hash_word(0, item), lookup_hash_suffices, NULL) == (void *)item;
}

static void *count_misses(void *misses)
{
    for (uintptr_t i = 0; added < ITEMS; i++) {
        uintptr_t known = added;
        *(size_t *)misses += known > 0 && !is_found(1 + i % known);
    }
    return NULL;
}

Test(lookup, an_item_is_found_while_another_thread_replaces_the_table)
{
    size_t misses = 0;
    pthread_t reader;
    cr_assert_eq(pthread_create(&reader, NULL, count_misses, &misses), 0);
    size_t refusals = 0;
    for (uintptr_t item = 1; item <= ITEMS; item++) {
        refusals += !lookup_add(&set, hash_word(0, item), (void *)item);
        added = item;
    }
    pthread_join(reader, NULL);
    for (uintptr_t item = 1; item <= ITEMS; item++) {
        misses += !is_found(item);
    }
    cr_assert_eq(refusals, 0);
    cr_assert_eq(misses, 0);
    cr_assert_not(is_found(ITEMS + 1));
}
