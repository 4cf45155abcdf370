/* Reads PERFSHIM_COUNTERS. */
#include "report/core/base/typed_text.h"
#include "shim/options/notice.h"
#include "shim/options/options.h"
#include "shim/record/collector.h"
#include "shim/record/rows.h"

#include <string.h>

REGISTRY_DECLARE(collector);

#define NAME_MAX_BYTES 64

static struct option_entry counters = {
    .name = "PERFSHIM_COUNTERS",
    .description = "What to collect. A list of names is exactly those; +name and -name change the "
                   "default; all, none, default and time stand for sets; help lists the names.",
    .fallback = "default",
};
REGISTER(option_entry, counters);

static struct option_entry under_run = {.name = "PERFSHIM_UNDER_RUN", .kind = OPTION_SWITCH};
REGISTER(option_entry, under_run);

bool options_are_under_run(void)
{
    return option_number(&under_run) != 0;
}

static const char *const keywords[] = {"all", "none", "default", "time", "help"};

/* Until the choice is final, `on` still holds each default. */
static void select_defaults(void)
{
    REGISTRY_EACH(collector, entry) {
        (*entry)->selected = (*entry)->on || !(*entry)->name;
    }
}

static void select_all(bool selected)
{
    REGISTRY_EACH(collector, entry) {
        bool is_wanted = !(*entry)->replaces_need || (*entry)->selected;
        (*entry)->selected = (selected && is_wanted) || !(*entry)->name;
    }
}

static struct collector *needed_by(const struct collector *collector)
{
    return collector->needs ? collector_named(collector->needs) : NULL;
}

static void add(struct collector *collector)
{
    for (; collector; collector = needed_by(collector)) {
        collector->selected = true;
    }
}

static void remove_with_dependents(const struct collector *removed)
{
    REGISTRY_EACH(collector, entry) {
        for (const struct collector *need = *entry; need; need = needed_by(need)) {
            if (need == removed) {
                (*entry)->selected = false;
            }
        }
    }
}

static const char *nearest_name(struct text_span item)
{
    if (typed_text_means_off(item)) {
        return "none";
    }
    const char *nearest = keywords[0];
    for (size_t i = 1; i < COUNT_OF(keywords); i++) {
        nearest = typed_text_nearer(item, nearest, keywords[i]);
    }
    REGISTRY_EACH(collector, entry) {
        if ((*entry)->name) {
            nearest = typed_text_nearer(item, nearest, (*entry)->name);
        }
    }
    return nearest;
}

/* A sign may stand apart from its name, as in "+ passes". `sign` is 0 if there is none. */
static bool next_name(struct text_span *list, struct text_span *item, char *sign)
{
    *sign = '\0';
    while (typed_text_next_item(list, ",; \t", item)) {
        if (item->start[0] == '+' || item->start[0] == '-') {
            *sign = item->start[0];
            *item = (struct text_span){item->start + 1, item->length - 1};
        }
        if (item->length > 0) {
            return true;
        }
    }
    return false;
}

/* It also declares every table, so that the recording describes all of their columns. */
static void show_help(void)
{
    notice_print("Counters for PERFSHIM_COUNTERS (* is on by default):");
    REGISTRY_EACH(collector, entry) {
        if ((*entry)->name) {
            notice_print("  %c %-13s %s", (*entry)->on ? '*' : ' ', (*entry)->name,
                         (*entry)->description);
        }
    }
    notice_print("    %-13s %s", "time", "The counters that `perfshim run` adds to the default.");
    options_show_help();
    rows_declare_all();
}

/* True if the list adds a collector that replaces `collector`, and does not remove it again. */
static bool list_replaces(const struct collector *collector)
{
    struct text_span list = typed_text_of(option_text(&counters));
    struct text_span item;
    char sign = '\0';
    bool is_replaced = false;
    while (next_name(&list, &item, &sign)) {
        REGISTRY_EACH(collector, entry) {
            if ((*entry)->replaces_need && needed_by(*entry) == collector &&
                typed_text_equals(item, (*entry)->name)) {
                is_replaced = sign != '-';
            }
        }
    }
    return is_replaced;
}

/* "off" and "on" count only as the whole value: "heap off" may not mean that all are off. */
static bool apply_item(struct text_span item, bool removing, bool is_alone)
{
    char name[NAME_MAX_BYTES] = "";
    if (item.length < sizeof name) {
        memcpy(name, item.start, item.length);
    }
    struct collector *collector = collector_named(name);
    if (collector && removing) {
        if (!list_replaces(collector)) {
            remove_with_dependents(collector);
        }
    } else if (collector) {
        add(collector);
    } else if (typed_text_equals(item, "time")) {
        REGISTRY_EACH(collector, entry) {
            (*entry)->selected = (*entry)->is_in_time_set ? !removing : (*entry)->selected;
        }
    } else if (typed_text_equals(item, "all") || typed_text_equals(item, "none") ||
               (is_alone && typed_text_means_off(item))) {
        select_all(typed_text_equals(item, "all") && !removing);
    } else if (typed_text_equals(item, "default") || typed_text_equals(item, "help") ||
               (is_alone && typed_text_means_on(item))) {
        REGISTRY_EACH(collector, entry) {
            (*entry)->selected |= (*entry)->on;
        }
        if (typed_text_equals(item, "help")) {
            show_help();
        }
    } else {
        notice_complain("PERFSHIM_COUNTERS has no counter '%.*s' (did you mean '%s'?); using the "
                        "default",
                        (int)item.length, item.start, nearest_name(item));
        return false;
    }
    return true;
}

static void apply_list(struct text_span list)
{
    struct text_span item;
    char sign = '\0';
    bool first = true;
    select_defaults();
    while (next_name(&list, &item, &sign)) {
        if (first && !sign) {
            select_all(false);
        }
        if (!apply_item(item, sign == '-', first && !sign && list.length == 0)) {
            select_defaults();
            return;
        }
        first = false;
    }
}

bool collectors_select(void)
{
    if (options_are_under_run()) {
        REGISTRY_EACH(collector, entry) {
            (*entry)->on |= (*entry)->is_in_time_set;
        }
    }
    apply_list(typed_text_of(option_text(&counters)));
    bool any = false;
    REGISTRY_EACH(collector, entry) {
        (*entry)->on = (*entry)->selected;
        any |= (*entry)->selected && (*entry)->name;
    }
    return any;
}
