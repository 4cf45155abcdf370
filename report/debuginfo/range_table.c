#include "report/debuginfo/range_table.h"

#include <stdlib.h>

bool range_table_add(struct range_table *table, struct range range)
{
    if (table->count == table->capacity) {
        size_t capacity = table->capacity ? 2 * table->capacity : 64;
        struct range *larger = reallocarray(table->ranges, capacity, sizeof range);
        if (!larger) {
            return false;
        }
        table->ranges = larger;
        table->capacity = capacity;
    }
    table->ranges[table->count++] = range;
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void range_table_sort(struct range_table *table)
{
    if (table->count > 0) {
        qsort(table->ranges, table->count, sizeof *table->ranges, by_start);
    }
}

void *range_table_find(const struct range_table *table, uint64_t address)
{
    size_t low = 0;
    size_t high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->ranges[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && address < table->ranges[low - 1].end ? table->ranges[low - 1].item : NULL;
}

void range_table_release(struct range_table *table)
{
    free(table->ranges);
    *table = (struct range_table){0};
}
