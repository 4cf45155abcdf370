#include "shim/record/collector.h"

#include "report/core/base/typed_text.h"
#include "shim/record/rows.h"
#include "shim/record/state.h"

#include <string.h>

REGISTRY_DECLARE(collector);

#define EACH_SELECTED(entry, callback) \
    REGISTRY_EACH(collector, entry)    \
        if ((*entry)->selected && (*entry)->callback)

static struct collector *find(struct text_span name)
{
    REGISTRY_EACH(collector, entry) {
        if ((*entry)->name && typed_text_equals(name, (*entry)->name)) {
            return *entry;
        }
    }
    return NULL;
}

struct collector *collector_named(const char *name)
{
    return find(typed_text_of(name));
}

bool collector_is_selected(const char *name)
{
    const struct collector *collector = collector_named(name);
    return collector && collector->selected;
}

void collector_give_up(struct collector *collector)
{
    collector->on = false;
    collector->selected = false;
}

void collectors_deselect_all(void)
{
    REGISTRY_EACH(collector, entry) {
        collector_give_up(*entry);
    }
}

bool collector_is_replaced(const struct collector *collector)
{
    EACH_SELECTED(entry, replaces_need) {
        if (collector_named((*entry)->needs) == collector) {
            return true;
        }
    }
    return false;
}

void collectors_list_selected(char *list, size_t capacity)
{
    char *end = list;
    *end = '\0';
    EACH_SELECTED(entry, name) {
        if (!collector_is_replaced(*entry) &&
            (size_t)(end - list) + strlen((*entry)->name) + sizeof "," <= capacity) {
            end = stpcpy(stpcpy(end, end == list ? "" : ","), (*entry)->name);
        }
    }
}

static void switch_one(struct collector *collector, bool on)
{
    if (collector->selected && atomic_exchange(&collector->on, on) != on && collector->switched) {
        collector->switched();
    }
}

/* What needs a collector pauses and resumes with it. NULL stands for all. */
static void switch_with_dependents(const struct collector *named, bool on)
{
    EACH_SELECTED(entry, name) {
        if (!named || *entry == named ||
            ((*entry)->needs && collector_named((*entry)->needs) == named)) {
            switch_one(*entry, on);
        }
    }
}

void collectors_switch(const char *list, bool on)
{
    if (!state_is_recording()) {
        return;
    }
    struct text_span rest = typed_text_of(list ? list : "");
    if (rest.length == 0) {
        switch_with_dependents(NULL, on);
    }
    struct text_span item;
    while (typed_text_next_item(&rest, ", ", &item)) {
        const struct collector *collector = find(item);
        if (collector && collector->replaces_need && collector->selected) {
            collector = collector_named(collector->needs);
        }
        if (collector || typed_text_equals(item, "all")) {
            switch_with_dependents(collector, on);
        } else if (typed_text_equals(item, "time")) {
            EACH_SELECTED(entry, is_in_time_set) {
                switch_one(*entry, on);
            }
        } else {
            warning_add("options", "cannot pause or resume '%.*s': there is no such counter",
                        (int)item.length, item.start);
        }
    }
}

void collectors_reset(void)
{
    if (!state_is_recording()) {
        return;
    }
    rows_reset_all();
    EACH_SELECTED(entry, reset) {
        (*entry)->reset();
    }
}

void collectors_before_file(void)
{
    EACH_SELECTED(entry, before_file) {
        (*entry)->before_file();
    }
}

void collectors_start(void)
{
    EACH_SELECTED(entry, start) {
        (*entry)->start();
    }
}

void collectors_after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    EACH_SELECTED(entry, after_fork) {
        (*entry)->after_fork(inherited, inherited_newest);
    }
}

bool collectors_watch_thread_starts(void)
{
    EACH_SELECTED(entry, thread_start) {
        return true;
    }
    return false;
}

void collectors_thread_start(void *(*routine)(void *))
{
    EACH_SELECTED(entry, thread_start) {
        (*entry)->thread_start(routine);
    }
}

void collectors_thread_end(struct thread *thread)
{
    EACH_SELECTED(entry, thread_end) {
        (*entry)->thread_end(thread);
    }
}

void collectors_work_ended(bool is_late)
{
    EACH_SELECTED(entry, work_ended) {
        (*entry)->work_ended(is_late);
    }
}

void collectors_flush(const struct write_occasion *occasion)
{
    EACH_SELECTED(entry, flush) {
        (*entry)->flush(occasion);
    }
}

void collectors_before_write(const struct write_occasion *occasion)
{
    EACH_SELECTED(entry, before_write) {
        (*entry)->before_write(occasion);
    }
}

void collectors_stop(void)
{
    EACH_SELECTED(entry, stop) {
        (*entry)->stop();
    }
}
