#include "report/core/declaration.h"

#include "report/core/base/arena.h"
#include "report/core/base/assertion.h"

#include <string.h>

#define IDENTIFIER_MAX_LENGTH 64

/* With no destination, it only measures. */
struct string_writer {
    char *destination;
    size_t bytes;
};

struct string_reader {
    const char *next;
    const char *end;
    bool damaged;
};

bool column_is_computed(const struct column *column)
{
    return column->role == COLUMN_FORMULA || column->type == COLUMN_INDEX ||
           column->type == COLUMN_ENDING;
}

bool column_reads_distribution(const struct column *column)
{
    return column->type == COLUMN_DISTRIBUTION || column->type == COLUMN_OCTAVE_COUNT ||
           column->type == COLUMN_EXACT_COUNT;
}

static bool role_suits_type(const struct column *column)
{
    switch (column->type) {
    case COLUMN_INTEGER:
        return column->role >= COLUMN_KEY && column->role <= COLUMN_FORMULA;
    case COLUMN_REAL:
        return column->role >= COLUMN_SUM && column->role <= COLUMN_FORMULA;
    case COLUMN_NAME:
        return column->role == COLUMN_KEY || column->role == COLUMN_LAST ||
               column->role == COLUMN_MIN;
    case COLUMN_ENDING:
        return column->role == COLUMN_KEY || column->role == COLUMN_LAST;
    case COLUMN_DISTRIBUTION:
        return column->role == COLUMN_SUM && column->hidden && column->count == 0;
    case COLUMN_OCTAVE_COUNT:
    case COLUMN_EXACT_COUNT:
    case COLUMN_ELAPSED:
        return column->role == COLUMN_SUM && column->count == 0;
    case COLUMN_INDEX:
        return column->role == COLUMN_KEY;
    }
    return false;
}

static bool lies_within_row(const struct column *column, const struct recorded_table *table)
{
    if (column_is_computed(column)) {
        return true;
    }
    uint64_t end = column->offset;
    end += column_reads_distribution(column) ? sizeof(struct distribution) : sizeof(cell);
    if (column->count > 0) {
        if (column->count < table->repeat || column->stride == 0) {
            return false;
        }
        end += (uint64_t)(column->count - 1) * column->stride;
    }
    return end <= table->row_bytes && (column->offset | column->stride) % sizeof(cell) == 0;
}

static void put_string(struct string_writer *writer, const char *text)
{
    const char *present = text ? text : "";
    size_t bytes = strlen(present) + 1;
    if (writer->destination) {
        memcpy(writer->destination + writer->bytes, present, bytes);
    }
    writer->bytes += bytes;
}

static size_t put_strings(const struct table_declaration *declaration, char *destination)
{
    struct string_writer writer = {0};
    writer.destination = destination;
    put_string(&writer, declaration->name);
    put_string(&writer, declaration->description);
    put_string(&writer, declaration->order);
    put_string(&writer, declaration->tree);
    put_string(&writer, declaration->keep);
    for (size_t i = 0; i < declaration->column_count; i++) {
        const struct column *column = &declaration->columns[i];
        put_string(&writer, column->name);
        put_string(&writer, column->unit);
        put_string(&writer, column->description);
        put_string(&writer, column->formula);
    }
    if (declaration->hints) {
        put_string(&writer, declaration->hints);
    }
    return writer.bytes;
}

static size_t fixed_bytes(size_t column_count)
{
    return sizeof(struct recorded_table) + column_count * sizeof(struct recorded_column);
}

size_t declaration_encoded_bytes(const struct table_declaration *declaration)
{
    return fixed_bytes(declaration->column_count) + put_strings(declaration, NULL);
}

void declaration_encode(const struct table_declaration *declaration, size_t row_bytes,
                        void *payload)
{
    ASSERT(declaration->column_count > 0 && declaration->column_count <= TABLE_MAX_COLUMNS);
    struct recorded_table *table = payload;
    *table = (struct recorded_table){
        .row_bytes = (uint32_t)row_bytes,
        .repeat = declaration->repeat,
        .column_count = (uint32_t)declaration->column_count,
        .flags = (declaration->per_process ? RECORDED_TABLE_PER_PROCESS : 0) |
                 (declaration->on_request ? RECORDED_TABLE_ON_REQUEST : 0) |
                 (declaration->hints ? RECORDED_TABLE_HAS_HINTS : 0),
    };
    struct recorded_column *recorded = (struct recorded_column *)(table + 1);
    for (size_t i = 0; i < declaration->column_count; i++) {
        const struct column *column = &declaration->columns[i];
        ASSERT(role_suits_type(column) && lies_within_row(column, table));
        recorded[i] = (struct recorded_column){
            .role = (uint8_t)column->role,
            .type = (uint8_t)column->type,
            .hidden = column->hidden,
            .flags = (column->optional ? RECORDED_COLUMN_OPTIONAL : 0) |
                     (column->greatest ? RECORDED_COLUMN_GREATEST : 0),
            .offset = column->offset,
            .count = column->count,
            .stride = column->stride,
        };
    }
    put_strings(declaration, (char *)payload + fixed_bytes(declaration->column_count));
}

/* Only perfshim writes declarations, so anything but printable ASCII is damage. */
static const char *take_string(struct string_reader *reader)
{
    const char *start = reader->next;
    const char *end = start;
    while (end < reader->end && *end >= ' ' && *end <= '~') {
        end++;
    }
    if (end == reader->end || *end != '\0') {
        reader->damaged = true;
        return "";
    }
    reader->next = end + 1;
    return start;
}

/* These become file names and SQL names. */
static const char *take_identifier(struct string_reader *reader)
{
    const char *name = take_string(reader);
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (length == 0 || length > IDENTIFIER_MAX_LENGTH || name[length] != '\0') {
        reader->damaged = true;
    }
    return name;
}

static bool decode_column(const struct recorded_table *table, size_t position,
                          struct string_reader *strings, struct column *column)
{
    const struct recorded_column *recorded = (const struct recorded_column *)(table + 1) + position;
    column->role = recorded->role;
    column->type = recorded->type;
    column->hidden = recorded->hidden;
    column->optional = recorded->flags & RECORDED_COLUMN_OPTIONAL;
    column->greatest = recorded->flags & RECORDED_COLUMN_GREATEST;
    column->offset = recorded->offset;
    column->count = recorded->count;
    column->stride = recorded->stride;
    column->name = take_identifier(strings);
    column->unit = take_string(strings);
    column->description = take_string(strings);
    column->formula = take_string(strings);
    return role_suits_type(column) && lies_within_row(column, table);
}

/* Repetitions come from an array in the row, or from a distribution's 64 classes. */
static bool repeat_is_plausible(const struct recorded_table *table)
{
    return table->repeat <= TABLE_MAX_REPEAT &&
           (table->repeat <= 64 || table->repeat <= table->row_bytes / sizeof(cell));
}

/* gpu_waits once had no `api`, and held only CUDA's waits. The key is added so that its rows match
 * those of newer recordings. A column of names with a `formula` reads as that text. */
static void add_missing_api(struct table_declaration *declaration, struct column *columns)
{
    if (strcmp(declaration->name, "gpu_waits") == 0 &&
        declaration->column_count < TABLE_MAX_COLUMNS &&
        declaration_find_column(declaration, "api", strlen("api")) < 0) {
        columns[declaration->column_count++] = (struct column){
            "api", "", "cuda or vulkan.", "cuda", .role = COLUMN_KEY, .type = COLUMN_NAME};
    }
}

const struct table_declaration *declaration_decode(const void *payload, size_t bytes,
                                                   struct arena *arena, size_t *row_bytes)
{
    if (bytes < sizeof(struct recorded_table)) {
        return NULL;
    }
    const struct recorded_table *table = arena_copy(arena, payload, bytes);
    if (!table || table->column_count == 0 || table->column_count > TABLE_MAX_COLUMNS ||
        fixed_bytes(table->column_count) > bytes || !repeat_is_plausible(table)) {
        return NULL;
    }
    struct table_declaration *declaration = arena_take(arena, sizeof *declaration);
    struct column *columns = arena_take(arena, (table->column_count + 1) * sizeof *columns);
    if (!declaration || !columns) {
        return NULL;
    }
    struct string_reader strings = {
        .next = (const char *)table + fixed_bytes(table->column_count),
        .end = (const char *)table + bytes,
    };
    declaration->name = take_identifier(&strings);
    declaration->description = take_string(&strings);
    declaration->order = take_string(&strings);
    declaration->tree = take_string(&strings);
    declaration->keep = take_string(&strings);
    declaration->repeat = table->repeat;
    declaration->per_process = table->flags & RECORDED_TABLE_PER_PROCESS;
    declaration->on_request = table->flags & RECORDED_TABLE_ON_REQUEST;
    declaration->columns = columns;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!decode_column(table, i, &strings, &columns[i]) ||
            declaration_find_column(declaration, columns[i].name, strlen(columns[i].name)) >= 0) {
            return NULL;
        }
        declaration->column_count++;
    }
    add_missing_api(declaration, columns);
    declaration->hints = table->flags & RECORDED_TABLE_HAS_HINTS ? take_string(&strings) : NULL;
    *row_bytes = table->row_bytes;
    return strings.damaged ? NULL : declaration;
}

int declaration_find_column(const struct table_declaration *declaration, const char *name,
                            size_t length)
{
    for (size_t i = 0; i < declaration->column_count; i++) {
        const char *candidate = declaration->columns[i].name;
        /* The first letter spares most calls; every process looks up its columns at exit. */
        if (*candidate == *name && strncmp(candidate, name, length) == 0 && !candidate[length]) {
            return (int)i;
        }
    }
    return -1;
}
