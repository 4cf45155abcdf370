#include "report/core/table_order.h"

#include "report/core/base/assertion.h"
#include "report/core/base/numbers.h"

#include <string.h>

#define MAX_SORT_TERMS ((size_t)2 * TABLE_MAX_COLUMNS)

struct sort_terms {
    size_t count;
    struct {
        int column;
        int direction;
    } terms[MAX_SORT_TERMS];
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

/* What is unknown comes last in either direction. */
static bool comes_before(const struct sort_terms *sort, const struct row *left,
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

static void merge_runs(const struct sort_terms *sort, struct row *const *runs, size_t middle,
                       size_t end, struct row **merged)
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
static bool sort_rows(struct table *table)
{
    int64_t count = (int64_t)table->row_count;
    struct row **spare = arena_take(table->arena, table->row_count * sizeof(struct row *));
    if (!spare) {
        return false;
    }
    struct sort_terms sort;
    parse_terms(table->declaration, &sort);
    for (int64_t width = 1; width < count; width *= 2) {
        struct row **runs = table->rows;
        for (int64_t start = 0; start < count; start += 2 * width) {
            int64_t left = count - start;
            merge_runs(&sort, runs + start, (size_t)smaller(width, left),
                       (size_t)smaller(2 * width, left), spare + start);
        }
        table->rows = spare;
        spare = runs;
    }
    number_rows(table);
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
    number_rows(table);
    if (table->row_count > 1 && !sort_rows(table)) {
        return false;
    }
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
