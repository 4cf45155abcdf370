/* The time of each thread of a run, by stack, with the processes as a tree. */
#pragma once

#include "report/runs/run_set.h"
#include "report/stacks/hot_spots.h"
#include "report/stacks/wait_role.h"

/* The tables that thread_times_add reads. */
#define THREAD_TIMES_TABLES "threads", "cpu_thread_stacks", "wait_thread_stacks"

struct timed_wait {
    struct stack_amount amount;
    enum wait_role role;
    bool outlived_process; /* the thread was still in it at exit, so nothing waited for its end */
};

struct timed_thread {
    struct timed_process *process;
    int64_t tid; /* PROCESS_UNKNOWN for the one that stands for those without rows of their own */
    const char *name;
    double wall_ns;
    double cpu_ns;
    double wait_ns;
    double run_queue_ns;
    GArray *samples; /* of struct stack_amount, with "(not sampled)" among them */
    GArray *waits;   /* of struct timed_wait */
};

/* A pid. Its main thread goes on through every exec. */
struct timed_process {
    const struct process *image; /* the one that lasted longest */
    double image_ns;
    bool has_execed;
    bool has_waits; /* the counter was on */
    bool is_build_tool;
    struct timed_process *skimmed; /* the child that stands for all its skimmed descendants */
    struct timed_process *parent;
    size_t position; /* among its parent's children */
    GPtrArray *children;
    double children_ns; /* their lives, summed */
    GPtrArray *threads; /* the main one first */
};

/* All zeros is empty. */
struct thread_times {
    GPtrArray *processes; /* each after its parent */
    GHashTable *by_pid;
};

/* Call it for each process, in order of starting. */
void thread_times_add(struct thread_times *times, const struct process *process,
                      const struct profile *profile, bool is_build_tool);

/* The same for a skimmed process. Only its CPU time is kept, and its children pass to its parent.
 */
void thread_times_add_skimmed(struct thread_times *times, const struct process *process,
                              const struct profile *profile);
void thread_times_release(struct thread_times *times);

/* A parent's read or poll is taken to be on a child, as a shell's and make's are, unless its
 * children were too short-lived for that. */
bool timed_wait_is_for_child(const struct timed_thread *thread, const struct timed_wait *wait);

/* False for a wait in which a worker has nothing to do. */
bool timed_wait_is_work(const struct timed_thread *thread, const struct timed_wait *wait);

/* CPU time, and the waits that are work. */
double timed_thread_work_ns(const struct timed_thread *thread);

#define EACH_WAIT(thread, wait)                                                                    \
    for (const struct timed_wait *wait = (void *)(thread)->waits->data;                            \
         wait && wait < (struct timed_wait *)(void *)(thread)->waits->data + (thread)->waits->len; \
         wait++)
