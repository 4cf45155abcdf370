#include "report/summary/gpu_sites.h"

#include "report/cli/cells.h"
#include "report/stacks/hot_spots.h"

#include <math.h>

static void free_launch_site(void *item)
{
    struct gpu_launch_site *site = item;
    g_free(site->text);
    g_hash_table_unref(site->parts);
    g_free(site);
}

static int by_launch_time(const void *left_item, const void *right_item)
{
    const struct gpu_launch_site *left = *(const struct gpu_launch_site *const *)left_item;
    const struct gpu_launch_site *right = *(const struct gpu_launch_site *const *)right_item;
    int order = compare_numbers(right->ns, left->ns);
    return order ? order : compare_numbers(right->count, left->count);
}

static void add_launches(struct gpu_launch_site *site, const struct table *table,
                         const struct row *row, const char *what)
{
    long double ns = fmaxl(cells_number(table, row, "total_ns"), 0);
    site->ns += ns;
    long double count = fmaxl(cells_number(table, row, "launches"), 0) +
                        fmaxl(cells_number(table, row, "transfers"), 0);
    site->count += count;
    site->bytes = cells_add(site->bytes, cells_number(table, row, "bytes"));

    long double *part = g_hash_table_lookup(site->parts, what);
    if (!part) {
        part = g_new0(long double, 1);
        g_hash_table_insert(site->parts, (void *)what, part);
    }
    *part += ns > 0 ? ns : count;
    if (!site->what || *part > *(long double *)g_hash_table_lookup(site->parts, site->what)) {
        site->what = what;
    }
}

/* Once commands are sampled, a row without an error may still have missed some. */
static bool is_sampled(const struct table *launches)
{
    EACH_ROW(launches, row) {
        if (cells_number(launches, row, "error_percent") > 0) {
            return true;
        }
    }
    return false;
}

GPtrArray *gpu_sites_of_launches(const struct table *launches, const char *column,
                                 const struct name *only)
{
    GPtrArray *sites = g_ptr_array_new_with_free_func(free_launch_site);
    g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_estimate = is_sampled(launches);
    struct frame_cache cache = frame_cache_new(launches ? launches->names : NULL);
    EACH_ROW(launches, row) {
        const struct name *stack = cells_name(launches, row, "stack");
        const struct name *what = cells_name(launches, row, column);
        if (!stack || !what || !*what->text || (only && what != only)) {
            continue;
        }
        g_autofree char *text = hot_spots_own_line(&cache, stack);
        struct gpu_launch_site *site = g_hash_table_lookup(by_text, text);
        if (!site) {
            site = g_new(struct gpu_launch_site, 1);
            *site = (struct gpu_launch_site){
                .text = g_steal_pointer(&text),
                .line = hot_spots_line_of(&cache, stack),
                .parts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                .bytes = NAN,
                .is_estimate = is_estimate,
            };
            g_hash_table_insert(by_text, site->text, site);
            g_ptr_array_add(sites, site);
        }
        add_launches(site, launches, row, what->text);
    }
    frame_cache_clear(&cache);
    g_ptr_array_sort(sites, by_launch_time);
    return sites;
}

static void free_idle_site(void *site)
{
    g_free(((struct gpu_idle_site *)site)->text);
    g_free(site);
}

static int by_idle_time(const void *left_item, const void *right_item)
{
    const struct gpu_idle_site *left = *(const struct gpu_idle_site *const *)left_item;
    const struct gpu_idle_site *right = *(const struct gpu_idle_site *const *)right_item;
    int order = compare_numbers(right->ns, left->ns);
    return order ? order : strcmp(left->text, right->text);
}

struct idle_sites {
    GPtrArray *list;
    GHashTable *by_key;
};

/* It takes `site.text`. */
static void add_idle_time(struct idle_sites *sites, struct gpu_idle_site site)
{
    char *key = g_strdup_printf("%d %s %s", site.is_next_command, site.cause, site.text);
    struct gpu_idle_site *known = g_hash_table_lookup(sites->by_key, key);
    if (known) {
        known->ns += site.ns;
        g_free(site.text);
    } else {
        known = g_memdup2(&site, sizeof site);
        g_ptr_array_add(sites->list, known);
    }
    g_hash_table_replace(sites->by_key, key, known);
}

/* Samples of host code scatter over lines, so they are grouped as the Time section's are. */
static void add_host_code(struct idle_sites *sites, struct frame_cache *cache,
                          const GArray *samples, double whole_ns)
{
    g_autoptr(GPtrArray) spots = hot_spots_find(cache, samples, whole_ns);
    for (size_t i = 0; i < spots->len; i++) {
        const struct hot_spot *spot = spots->pdata[i];
        add_idle_time(sites, (struct gpu_idle_site){g_strdup(spot->text), "host_code", spot->line,
                                                    .ns = spot->amount});
    }
}

GPtrArray *gpu_sites_of_idle_time(const struct table *idle, const struct table *launches)
{
    g_autoptr(GHashTable) commands = g_hash_table_new(NULL, NULL);
    EACH_ROW(launches, row) {
        g_hash_table_add(commands, (void *)cells_name(launches, row, "stack"));
    }
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct idle_sites sites = {g_ptr_array_new_with_free_func(free_idle_site), by_key};
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(struct stack_amount));
    struct frame_cache cache = frame_cache_new(idle ? idle->names : NULL);
    EACH_ROW(idle, row) {
        const struct name *stack = cells_name(idle, row, "stack");
        struct gpu_idle_site site = {
            .cause = cells_text(idle, row, "cause"),
            .is_next_command = g_hash_table_contains(commands, stack),
            .ns = cells_number(idle, row, "total_ns"),
        };
        if (!stack || !(site.ns > 0)) {
            continue;
        }
        site.is_unknown = strcmp(stack->text, FRAME_NOT_SAMPLED) == 0;
        if (strcmp(site.cause, "host_code") == 0 && !site.is_next_command && !site.is_unknown) {
            struct stack_amount sample = {stack, .amount = (double)site.ns};
            g_array_append_val(samples, sample);
        } else {
            site.text = hot_spots_own_line(&cache, stack);
            site.line = hot_spots_line_of(&cache, stack);
            add_idle_time(&sites, site);
        }
    }
    add_host_code(&sites, &cache, samples, (double)cells_sum(idle, "total_ns"));
    frame_cache_clear(&cache);
    g_ptr_array_sort(sites.list, by_idle_time);
    return sites.list;
}
