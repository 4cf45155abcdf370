#include "report/core/declaration.h"
#include "report/core/base/arena.h"
#include "report/core/recorded_rows.h"
#include "tests/support/support.h"

static const struct table_declaration *round_trip(const char *hints)
{
    static const struct column columns[] = {{"one", "", "", INTEGER_FORMULA("1")}};
    static struct arena arena;
    const struct table_declaration table = {"table", "", COLUMNS(columns), .hints = hints};
    size_t bytes = declaration_encoded_bytes(&table);
    void *payload = arena_take(&arena, bytes);
    declaration_encode(&table, 0, payload);
    return declaration_decode(payload, bytes, &arena, &(size_t){0});
}

Test(declaration, carries_its_hints_or_their_absence)
{
    cr_assert_str_eq(round_trip("diff one")->hints, "diff one");
    cr_assert_null(round_trip(NULL)->hints);
}

Test(declaration, is_damaged_by_any_byte_that_is_not_printable)
{
    for (int byte = 1; byte < 256; byte++) {
        for (size_t at = 0; at < 11; at++) {
            char hints[] = " ~ ~~  ~ ~ ";
            hints[at] = (char)byte;
            cr_assert_eq(round_trip(hints) != NULL, byte >= ' ' && byte <= '~', "%d", byte);
        }
    }
}

Test(declaration, waits_without_an_api_are_cudas)
{
    static const struct column stream[] = {
        {"stream", "", "", .role = COLUMN_KEY, .type = COLUMN_INTEGER}};
    const struct table_declaration old = {"gpu_waits", "", .columns = stream, .column_count = 1};
    static uint64_t payload[64];
    declaration_encode(&old, sizeof(cell), payload);
    struct name_pool pool = {0};
    const struct table_declaration *read =
        declaration_decode(payload, declaration_encoded_bytes(&old), &pool.arena, &(size_t){0});
    struct table *table = table_create(read, &pool.arena, &pool);
    const cell row = 7;
    struct row_source source = {(const char *)&row, sizeof row, .names.pool = &pool};
    cr_assert(recorded_rows_add(&source, read, &row, table) && table_finish(table));
    cr_assert_eq(table_value(table, table->rows[0], "stream").integer, 7);
    cr_assert_str_eq(table_value(table, table->rows[0], "api").name->text, "cuda");
    name_pool_release(&pool);
}
