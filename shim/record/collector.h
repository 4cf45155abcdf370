/* A source of figures, and a name in PERFSHIM_COUNTERS. A collector is registered from its own
 * file:
 *
 *     static struct collector opencl = {"opencl", "OpenCL launches.", .on = true, .start = start};
 *     REGISTER(collector, opencl);
 *
 * Every callback is optional, and runs only if the collector is selected. */
#pragma once

#include "report/core/base/registry.h"
#include "report/core/format.h"
#include "shim/record/thread.h"

/* Why the tables are about to be written. */
struct write_occasion {
    enum recording_state state; /* RECORDING_RUNNING on request, and after an exec has failed */
    int exit_code;              /* with RECORDING_EXITED */
};

struct collector {
    const char *name; /* NULL for a shared part that is always selected and never listed */
    const char *description;
    /* Its first value is the default. It is true while the collector is selected and not paused,
     * and hooks test it with collector_is_on. */
    _Atomic bool on;
    const char *needs; /* a collector that comes with this one, and takes it along if removed */
    /* It is another way of doing the work of `needs`. That stays selected, and pauses with it, but
     * is not listed, and cannot be removed while this one is asked for. `all` leaves it out. */
    bool replaces_need;
    bool is_in_time_set; /* `time` stands for it, and it is on by default under `perfshim run` */

    /* Before the recording has a file, for a row that no recording may lack. It runs on the
     * library's own stack, and calls no library of the host's. */
    void (*before_file)(void);
    /* Once the options are read, which may be before the library's constructor, never inside
     * malloc. It may call dlopen; what it allocates is left out of the figures. */
    void (*start)(void);
    /* In a forked child, which has an empty recording and, so far, one thread. It may run inside
     * any hook. Drop every pointer to a row. `inherited` is the forking thread's buffer in the
     * parent, or NULL; `older` leads from `inherited_newest` to all of the parent's. */
    void (*after_fork)(struct thread *inherited, struct thread *inherited_newest);
    /* On a thread that the host has started, before its `routine`. */
    void (*thread_start)(void *(*routine)(void *));
    /* Normally on the ending thread; if that left without running destructors, on another one. */
    void (*thread_end)(struct thread *thread);
    /* Once, when the program's own work has ended: shim/life/work_end.h. It may run inside malloc
     * or munmap. */
    void (*work_ended)(bool is_late);
    /* The same as the next, but earlier, for work that needs other threads: at an exit they are
     * parked after this. It runs on the host's stack, and keeps errno. */
    void (*flush)(const struct write_occasion *occasion);
    /* Before each writing of the tables. It may run in a signal handler, with other threads still
     * at work, so it calls no malloc and no library of the host's. */
    void (*before_write)(const struct write_occasion *occasion);
    /* After rows_reset_all, for state that is kept outside rows. */
    void (*reset)(void);
    /* After `on` has changed, by a pause or a resume. */
    void (*switched)(void);
    /* Profiling is about to end for good: undo whatever would run without a hook. */
    void (*stop)(void);

    bool selected; /* collector.c's */
};

static inline bool collector_is_on(const struct collector *collector)
{
    return atomic_load_explicit(&collector->on, memory_order_relaxed);
}

/* Turns a collector off for good, when it finds that it cannot work. Write a warning too. */
void collector_give_up(struct collector *collector);

/* The collector of this name, in any letter case, or NULL. */
struct collector *collector_named(const char *name);
bool collector_is_selected(const char *name);

/* True if a selected collector has it as its `needs`, with `replaces_need`. */
bool collector_is_replaced(const struct collector *collector);

/* Writes the names of the selected collectors, joined by commas. */
void collectors_list_selected(char *list, size_t capacity);

/* Pauses or resumes the collectors in a comma-separated list, or all for NULL, "" or "all". A
 * name that is not known gets a warning. */
void collectors_switch(const char *list, bool on);

/* Forgets what has been counted so far. */
void collectors_reset(void);

/* For the life cycle. `collectors_select` reads PERFSHIM_COUNTERS, and is false for "none". */
bool collectors_select(void);
void collectors_deselect_all(void);
void collectors_before_file(void);
void collectors_start(void);
void collectors_after_fork(struct thread *inherited, struct thread *inherited_newest);
bool collectors_watch_thread_starts(void);
void collectors_thread_start(void *(*routine)(void *));
void collectors_thread_end(struct thread *thread);
void collectors_work_ended(bool is_late);
void collectors_flush(const struct write_occasion *occasion);
void collectors_before_write(const struct write_occasion *occasion);
void collectors_stop(void);
