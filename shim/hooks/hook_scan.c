/* Finds the modules that have been loaded since the last scan, and patches them. */
#include "shim/hooks/hook.h"

#include "shim/hooks/hook_patch.h"
#include "shim/hooks/hook_registry.h"
#include "shim/record/warnings.h"

static const struct hook own_hooks[] = {HOOK_DEEP_BOUND("dlsym")};
static const struct hook_table own_table = {.hooks = own_hooks, .count = 1};

/* The loader's counts of loads and unloads at the last scan. Used only during visits. */
static unsigned long long scanned_loads;
static unsigned long long scanned_unloads;

struct scan {
    const void *caller; /* in the module that is being initialised, or NULL for the first scan */
    bool caller_is_new;
    bool unloaded;
};

static bool look_for_caller(const struct hook_module *module, void *data)
{
    struct scan *scan = data;
    scan->caller_is_new = hook_scope_segment(module, scan->caller) != NULL;
    return !scan->caller_is_new;
}

static bool show(const struct hook_module *module, void *data)
{
    (void)data;
    if (module->map != hook_scope_perfshim()) {
        hook_registry_show_module(module);
    }
    return true;
}

static bool patch(const struct hook_module *module, void *data)
{
    (void)data;
    hook_patch_module(module);
    return true;
}

/* The loader appends to its list, so after N loads the new modules are among the last N. That holds
 * for a library that comes back at its old address too. The search for the end begins at `any`. */
static const struct link_map *first_of_last(const struct link_map *any, unsigned long long count)
{
    const struct link_map *map = any;
    while (map->l_next != NULL) {
        map = map->l_next;
    }
    for (; count > 1 && map->l_prev != NULL; count--) {
        map = map->l_prev;
    }
    return map;
}

/* Runs as the visit of the first module, to keep the list still throughout. */
static bool scan_new_modules(const struct hook_module *first, void *data)
{
    struct scan *scan = data;
    unsigned long long loads = first->info->dlpi_adds - scanned_loads;
    if (loads == 0) {
        return false;
    }
    const struct link_map *holder = scan->caller != NULL ? hook_scope_map_of(scan->caller) : NULL;
    const struct link_map *first_new = first_of_last(holder != NULL ? holder : first->map, loads);
    if (scan->caller != NULL) {
        /* The libraries that a program starts with are initialised without the loader's lock, so
         * what is new then may be another thread's, and not yet relocated. */
        hook_scope_visit_from(first_new, look_for_caller, scan);
        if (!scan->caller_is_new) {
            return false;
        }
    }
    hook_scope_visit_from(first_new, show, scan);
    hook_scope_visit_from(first_new, patch, scan);
    scan->unloaded = scan->caller != NULL && first->info->dlpi_subs != scanned_unloads;
    scanned_loads = first->info->dlpi_adds;
    scanned_unloads = first->info->dlpi_subs;
    return false;
}

void hook_scan_new_modules(const void *caller)
{
    struct scan scan = {.caller = caller};
    hook_scope_visit(scan_new_modules, &scan);
    if (caller == NULL || scan.caller_is_new) {
        hook_registry_announce_modules(scan.unloaded);
    }
}

void hook_install(void)
{
    hook_register(&own_table);
    if (!hook_scope_is_readable()) {
        warning_add_loss("hooks", INCOMPLETE_HOOKED,
                         "this C library's search order is unknown: lazy imports go unseen");
    } else if (hook_visible(&own_table, "__gmon_start__") !=
               hook_sibling(&own_table, "__gmon_start__")) {
        warning_add_loss("hooks", INCOMPLETE_HOOKED,
                         "the program defines __gmon_start__ (it was built with -pg): calls "
                         "from libraries that it opens later may go unseen");
    }
    hook_scan_new_modules(NULL);
}
