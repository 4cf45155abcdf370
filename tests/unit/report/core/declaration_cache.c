#include "report/core/declaration_cache.h"
#include "tests/support/support.h"

#include <string.h>

/* The hints come last, so two of these differ only past the bytes that are hashed. */
static const struct table_declaration *decode(struct declaration_cache *cache, const char *hints)
{
    static const struct column columns[] = {
        {"one", "", "A description that is long enough to fill the start.", INTEGER_FORMULA("1")}};
    static struct arena arena;
    const struct table_declaration table = {"table", "", COLUMNS(columns), .hints = hints};
    _Alignas(cell) char payload[256];
    declaration_encode(&table, 24, payload);
    size_t row_bytes = 0;
    const struct table_declaration *decoded = declaration_cache_decode(
        cache, payload, declaration_encoded_bytes(&table), &arena, &row_bytes);
    memset(payload, 0, sizeof payload);
    cr_assert(!decoded || row_bytes == 24);
    return decoded;
}

Test(declaration_cache, shares_only_what_is_equal_in_every_byte)
{
    struct declaration_cache cache = {0};
    const struct table_declaration *first = decode(&cache, "rank 1");
    cr_assert_str_eq(decode(&cache, "rank 2")->hints, "rank 2");
    cr_assert_null(decode(&cache, "rank \n"));
    cr_assert_null(decode(&cache, "rank \n"));
    cr_assert_eq(decode(&cache, "rank 1"), first);
    cr_assert_str_eq(first->hints, "rank 1");
    declaration_cache_release(&cache);
}

Test(declaration_cache, still_decodes_once_it_is_full)
{
    struct declaration_cache cache = {0};
    const struct table_declaration *first = decode(&cache, "rank 0");
    for (int i = 0; i < 1000; i++) {
        const char *hints = formatted("rank %d", i);
        cr_assert_str_eq(decode(&cache, hints)->hints, hints);
    }
    cr_assert(declaration_cache_is_full(&cache));
    cr_assert_eq(decode(&cache, "rank 0"), first);
    declaration_cache_release(&cache);
}
