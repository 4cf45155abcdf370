#include "report/debuginfo/range_table.h"

#include <glib.h>

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

void range_table_add(struct range_table *table, struct range range)
{
    if (table->count == table->capacity) {
        table->capacity = MAX(2 * table->capacity, 64);
        table->ranges = g_renew(struct range, table->ranges, table->capacity);
    }
    table->ranges[table->count++] = range;
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t places[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        places[(from[i].start >> shift) % DIGITS + 1]++;
    }
    for (size_t digit = 1; digit < DIGITS; digit++) {
        places[digit] += places[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
        to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
    }
}

/* By radix, because a library such as PyTorch's has several hundred thousand functions. */
void range_table_sort(struct range_table *table)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < table->count; i++) {
        bits |= table->ranges[i].start;
    }
    struct range *spare = g_new(struct range, table->count);
    for (unsigned shift = 0; bits != 0; bits >>= DIGIT_BITS, shift += DIGIT_BITS) {
        struct range *sorted = spare;
        sort_by_digit(table->ranges, sorted, table->count, shift);
        spare = table->ranges;
        table->ranges = sorted;
    }
    table->capacity = table->count;
    g_free(spare);
}

size_t range_table_count_to(const struct range_table *table, uint64_t address)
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
    return low;
}

void *range_table_find(const struct range_table *table, uint64_t address)
{
    size_t count = range_table_count_to(table, address);
    return count > 0 && address < table->ranges[count - 1].end ? table->ranges[count - 1].item
                                                               : NULL;
}

void range_table_release(struct range_table *table)
{
    g_free(table->ranges);
    *table = (struct range_table){0};
}
