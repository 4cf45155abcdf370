/* The functions of perfshim.h for ratios and the list of counters. The header finds them by name.
 */
#include "collectors/regions/regions.h"
#include "collectors/shared/metrics/api_cache.h"
#include "collectors/shared/metrics/counters.h"
#include "collectors/shared/metrics/ratios.h"

EXPORT void perfshim_ratio(const char *name, const char *numerator, const char *denominator)
{
    if (region_collector.selected) {
        ratios_define(name, numerator, denominator);
    }
}

EXPORT size_t perfshim_list_counters(struct perfshim_counter_entry *entries, size_t capacity)
{
    counter_id count = region_collector.selected ? counter_newest() : 0;
    for (counter_id id = 1; entries && id <= count && id <= capacity; id++) {
        struct counter_names names = counter_names_of(id);
        entries[id - 1] = (struct perfshim_counter_entry){names.category, names.name,
                                                          names.description, counter_value(id)};
    }
    return count;
}
