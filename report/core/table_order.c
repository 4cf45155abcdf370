#include "report/core/table_order.h"

#include "report/core/base/assertion.h"
#include "report/core/base/numbers.h"
#include "report/core/name_ranks.h"

#include <string.h>

#define MAX_SORT_TERMS ((size_t)2 * TABLE_MAX_COLUMNS)

struct sort_terms {
    size_t count;
    struct {
        int column;
        int direction;
    } terms[MAX_SORT_TERMS];
    struct row *const *rows;
    /* In a large table, `count` numbers for each row, which order it as its values do. They lie
     * together, so that a comparison misses the cache less. May be NULL. */
    const uint64_t *keys;
};

struct tree_links {
    struct row *first_child;
    struct row *next_sibling;
};

static int tree_column(const struct table *table)
{
    int column = table_column(table, table->declaration->tree);
    return column >= 0 && table->declaration->columns[column].role == COLUMN_KEY ? column : -1;
}

void table_order_link_parents(struct table *table)
{
    int column = tree_column(table);
    for (size_t i = 0; column >= 0 && i < table->row_count; i++) {
        struct row *row = table->rows[i];
        struct value keys[TABLE_MAX_COLUMNS];
        memcpy(keys, row->values, table->declaration->column_count * sizeof keys[0]);
        row->parent = NULL;
        while (!row->parent && keys[column].kind == VALUE_NAME && keys[column].name->parent) {
            keys[column].name = keys[column].name->parent;
            row->parent = table_find_row(table, keys);
        }
    }
}

static void add_term(struct sort_terms *sort, int column, int direction)
{
    if (column >= 0 && sort->count < MAX_SORT_TERMS) {
        sort->terms[sort->count].column = column;
        sort->terms[sort->count].direction = direction;
        sort->count++;
    }
}

static void parse_terms(const struct table_declaration *declaration, struct sort_terms *sort)
{
    const char *order = declaration->order;
    sort->count = 0;
    while (order && *order) {
        int direction = *order == '-' ? -1 : 1;
        order += direction < 0;
        size_t length = strcspn(order, ",");
        add_term(sort, declaration_find_column(declaration, order, length), direction);
        order += length + (order[length] == ',');
    }
    for (size_t i = 0; i < declaration->column_count; i++) {
        if (declaration->columns[i].role == COLUMN_KEY) {
            add_term(sort, (int)i, 1);
        }
    }
}

static bool rank_names(const struct table *table, const struct sort_terms *sort,
                       struct name_ranks *ranks, struct arena *scratch)
{
    bool is_going = name_ranks_begin(ranks, table->names, scratch);
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t i = 0; is_going && i < sort->count; i++) {
            struct value value = table->rows[row]->values[sort->terms[i].column];
            is_going = value.kind != VALUE_NAME || name_ranks_add(ranks, value.name);
        }
    }
    if (is_going) {
        name_ranks_finish(ranks);
    }
    return is_going;
}

/* NULL unless each term has only integers or only names. */
static const uint64_t *make_keys(const struct table *table, const struct sort_terms *sort,
                                 struct arena *scratch)
{
    struct name_ranks ranks;
    uint64_t *keys = arena_take(scratch, table->row_count * sort->count * sizeof *keys);
    if (!keys || !rank_names(table, sort, &ranks, scratch)) {
        return NULL;
    }
    enum value_kind kinds[MAX_SORT_TERMS] = {VALUE_UNKNOWN};
    uint64_t *key = keys;
    for (size_t row = 0; row < table->row_count; row++) {
        for (size_t i = 0; i < sort->count; i++, key++) {
            struct value value = table->rows[row]->values[sort->terms[i].column];
            *key = UINT64_MAX;
            if (value.kind == VALUE_UNKNOWN) {
                continue;
            }
            kinds[i] = kinds[i] == VALUE_UNKNOWN ? value.kind : kinds[i];
            if (value.kind != kinds[i] ||
                (value.kind != VALUE_NAME && value.kind != VALUE_INTEGER)) {
                return NULL;
            }
            int64_t number =
                value.kind == VALUE_NAME ? name_ranks_of(&ranks, value.name) : value.integer;
            *key = (uint64_t)number ^ (sort->terms[i].direction > 0 ? 1ULL << 63 : INT64_MAX);
            if (*key == UINT64_MAX) {
                return NULL;
            }
        }
    }
    return keys;
}

/* What is unknown comes last in either direction. */
static bool values_come_before(const struct sort_terms *sort, const struct row *left,
                               const struct row *right)
{
    for (size_t i = 0; i < sort->count; i++) {
        struct value left_value = left->values[sort->terms[i].column];
        struct value right_value = right->values[sort->terms[i].column];
        if ((left_value.kind == VALUE_UNKNOWN) != (right_value.kind == VALUE_UNKNOWN)) {
            return right_value.kind == VALUE_UNKNOWN;
        }
        int order = value_compare(left_value, right_value) * sort->terms[i].direction;
        if (order != 0) {
            return order < 0;
        }
    }
    return false;
}

static bool comes_before(const struct sort_terms *sort, size_t left, size_t right)
{
    if (!sort->keys) {
        return values_come_before(sort, sort->rows[left], sort->rows[right]);
    }
    const uint64_t *left_keys = sort->keys + left * sort->count;
    const uint64_t *right_keys = sort->keys + right * sort->count;
    for (size_t i = 0; i < sort->count; i++) {
        if (left_keys[i] != right_keys[i]) {
            return left_keys[i] < right_keys[i];
        }
    }
    return false;
}

static void merge_runs(const struct sort_terms *sort, const size_t *runs, size_t middle, size_t end,
                       size_t *merged)
{
    size_t left = 0;
    size_t right = middle;
    for (size_t i = 0; i < end; i++) {
        if (left == middle || (right < end && comes_before(sort, runs[right], runs[left]))) {
            merged[i] = runs[right++];
        } else {
            merged[i] = runs[left++];
        }
    }
}

static void number_rows(struct table *table)
{
    for (size_t i = 0; i < table->row_count; i++) {
        table->rows[i]->position = i;
    }
}

/* A merge sort, because glibc's qsort calls malloc. */
static bool sort_rows(struct table *table, struct arena *scratch)
{
    int64_t count = (int64_t)table->row_count;
    struct row **sorted = arena_take(table->arena, table->row_count * sizeof(struct row *));
    size_t *order = arena_take(scratch, 2 * table->row_count * sizeof *order);
    if (!sorted || !order) {
        table->arena->failed = true;
        return false;
    }
    size_t *spare = order + count;
    struct sort_terms sort;
    parse_terms(table->declaration, &sort);
    sort.rows = table->rows;
    sort.keys = count >= TABLE_MANY_ROWS ? make_keys(table, &sort, scratch) : NULL;
    for (size_t i = 0; i < table->row_count; i++) {
        order[i] = i;
    }
    for (int64_t width = 1; width < count; width *= 2) {
        size_t *runs = order;
        for (int64_t start = 0; start < count; start += 2 * width) {
            int64_t left = count - start;
            merge_runs(&sort, runs + start, (size_t)smaller(width, left),
                       (size_t)smaller(2 * width, left), spare + start);
        }
        order = spare;
        spare = runs;
    }
    for (size_t i = 0; i < table->row_count; i++) {
        sorted[i] = table->rows[order[i]];
    }
    table->rows = sorted;
    return true;
}

static bool is_shown(const struct table *table, const struct row *row)
{
    return row->position < table->row_count && table->rows[row->position] == row;
}

/* Returns the first root. Walking backwards leaves each list of siblings in sorted order. */
static struct row *link_children(struct table *table, struct tree_links *links)
{
    struct row *roots = NULL;
    for (size_t i = table->row_count; i-- > 0;) {
        struct row *row = table->rows[i];
        while (row->parent && !is_shown(table, row->parent)) {
            row->parent = row->parent->parent;
        }
        struct row **siblings = row->parent ? &links[row->parent->position].first_child : &roots;
        links[i].next_sibling = *siblings;
        *siblings = row;
    }
    return roots;
}

static struct row *next_in_tree(const struct tree_links *links, const struct row *row)
{
    if (links[row->position].first_child) {
        return links[row->position].first_child;
    }
    while (row && !links[row->position].next_sibling) {
        row = row->parent;
    }
    return row ? links[row->position].next_sibling : NULL;
}

bool table_order_sort(struct table *table)
{
    struct arena own = {0};
    bool is_sorted = table->row_count <= 1 || sort_rows(table, table_scratch(table, &own));
    arena_release(&own);
    if (!is_sorted) {
        return false;
    }
    number_rows(table);
    if (tree_column(table) < 0) {
        return true;
    }
    struct tree_links *links = arena_take(table->arena, table->row_count * sizeof *links);
    if (!links) {
        return false;
    }
    size_t placed = 0;
    for (struct row *row = link_children(table, links); row; row = next_in_tree(links, row)) {
        ASSERT(placed < table->row_count);
        table->rows[placed++] = row;
    }
    number_rows(table);
    return true;
}
