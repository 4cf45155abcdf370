#include "report/summary/thread_times.h"

#include "report/cli/cells.h"
#include "report/summary/timeline_reading.h"

#include <math.h>

/* The stages of a pipeline are forked in order, but may start a little out of it. */
#define NEAREST_STAGES 4

/* One recording, as it is added. */
struct reading {
    struct timed_process *process;
    const struct process *image;
    const struct profile *profile;
    GHashTable *by_tid;
    double unsampled_ns; /* of the threads that have rows */
};

static void free_thread(void *item)
{
    struct timed_thread *thread = item;
    g_array_unref(thread->samples);
    g_array_unref(thread->waits);
    g_free(thread);
}

static void free_process(void *item)
{
    struct timed_process *process = item;
    g_ptr_array_unref(process->children);
    g_ptr_array_unref(process->threads);
    g_free(process);
}

static struct timed_thread *add_thread(struct timed_process *process, int64_t tid)
{
    struct timed_thread *thread = g_new(struct timed_thread, 1);
    *thread = (struct timed_thread){
        .process = process,
        .tid = tid,
        .name = "",
        .samples = g_array_new(false, false, sizeof(struct stack_amount)),
        .waits = g_array_new(false, false, sizeof(struct timed_wait)),
    };
    g_ptr_array_add(process->threads, thread);
    return thread;
}

static struct timed_process *add_process(struct thread_times *times, const struct process *image,
                                         struct timed_process *parent, int64_t tid)
{
    struct timed_process *process = g_new(struct timed_process, 1);
    *process = (struct timed_process){
        .image = image,
        .parent = parent,
        .children = g_ptr_array_new(),
        .threads = g_ptr_array_new_with_free_func(free_thread),
    };
    add_thread(process, tid);
    if (parent) {
        process->position = parent->children->len;
        g_ptr_array_add(parent->children, process);
    }
    g_ptr_array_add(times->processes, process);
    return process;
}

static struct timed_process *process_of(struct thread_times *times, const struct process *image)
{
    g_autofree char *key = process_pid_key(image, image->pid);
    g_autofree char *parent_key = process_pid_key(image, image->ppid);
    struct timed_process *process = g_hash_table_lookup(times->by_pid, key);
    /* The pid of a skimmed process leads to an ancestor. */
    if (process && process->has_execed && process->image->pid == image->pid) {
        return process;
    }
    process = add_process(times, image, g_hash_table_lookup(times->by_pid, parent_key), image->pid);
    g_hash_table_insert(times->by_pid, g_steal_pointer(&key), process);
    return process;
}

static struct timed_thread *thread_of(struct reading *reading, const struct table *table,
                                      const struct row *row)
{
    long double number = cells_number(table, row, "tid");
    int tid = number > 0 && number <= INT_MAX ? (int)number : PROCESS_UNKNOWN;
    if (tid == reading->image->pid) {
        return reading->process->threads->pdata[0];
    }
    struct timed_thread *thread = g_hash_table_lookup(reading->by_tid, GINT_TO_POINTER(tid));
    if (!thread) {
        thread = add_thread(reading->process, tid);
        g_hash_table_insert(reading->by_tid, GINT_TO_POINTER(tid), thread);
    }
    return thread;
}

static double amount_in(const struct table *table, const struct row *row, const char *column)
{
    return (double)fmaxl(cells_number(table, row, column), 0);
}

static void add_sample(struct timed_thread *thread, const struct name *stack, double ns)
{
    if (stack && ns > 0) {
        g_array_append_vals(thread->samples, &(struct stack_amount){stack, NULL, ns}, 1);
    }
}

/* A row is brought up to date only by a sample or a wait. But a main thread lives as long as its
 * process, whose end is known if it still runs or `perfshim run` waited for it. */
static double life_of_main_thread(const struct reading *reading)
{
    const struct process *image = reading->image;
    bool is_known =
        strcmp(image->ended, "running") == 0 || (image->ended_unaware && !reading->process->parent);
    return is_known && image->started_unix_ns != PROCESS_UNKNOWN
               ? (double)reading->profile->as_of_unix_ns - (double)image->started_unix_ns
               : 0;
}

static void add_totals(struct reading *reading, const struct table *table, const struct row *row)
{
    struct timed_process *process = reading->process;
    struct timed_thread *thread = thread_of(reading, table, row);
    double cpu_ns = amount_in(table, row, "cpu_ns");
    double wait_ns = amount_in(table, row, "wait_ns");
    double wall_ns = amount_in(table, row, "wall_ns");
    if (amount_in(table, row, "waiting_ns") > 0) {
        wall_ns = fmax(wall_ns, cpu_ns + wait_ns);
    }
    if (thread == process->threads->pdata[0]) {
        wall_ns = fmax(wall_ns, life_of_main_thread(reading));
        process->image = wall_ns >= process->image_ns ? reading->image : process->image;
        process->image_ns = fmax(process->image_ns, wall_ns);
        if (process->parent) {
            process->parent->children_ns += wall_ns;
        }
    }
    process->has_waits |= !isnan(cells_number(table, row, "wait_ns"));
    thread->name = cells_text(table, row, "name");
    thread->wall_ns += wall_ns;
    thread->cpu_ns += cpu_ns;
    thread->run_queue_ns += amount_in(table, row, "run_queue_ns");
    thread->wait_ns += wait_ns;
    double unsampled_ns = fmax(cpu_ns - amount_in(table, row, "sampled_ns"), 0);
    add_sample(thread, name_pool_string(table->names, FRAME_NOT_SAMPLED), unsampled_ns);
    reading->unsampled_ns += unsampled_ns;
}

/* The process's own row of what was not sampled covers its threads' too. */
static void add_samples(struct reading *reading, const struct table *table)
{
    EACH_ROW(table, row) {
        struct timed_thread *thread = thread_of(reading, table, row);
        double ns = amount_in(table, row, "cpu_ns");
        if (strcmp(cells_text(table, row, "stack"), FRAME_NOT_SAMPLED) == 0) {
            ns = fmax(ns - reading->unsampled_ns, 0);
            thread->cpu_ns += ns;
        }
        add_sample(thread, cells_name(table, row, "stack"), ns);
    }
}

static void add_waits(struct reading *reading, const struct table *table)
{
    bool has_exited = strcmp(reading->image->ended, "exit") == 0;
    EACH_ROW(table, row) {
        struct timed_wait wait = {
            .amount = {cells_name(table, row, "stack"), cells_name(table, row, "kind"),
                       amount_in(table, row, "wait_ns")},
            .outlived_process = has_exited && cells_number(table, row, "waiting") > 0,
        };
        if (wait.amount.stack && wait.amount.kind && wait.amount.amount > 0) {
            wait.role = wait_role_of(wait.amount.kind->text, wait.amount.stack);
            g_array_append_val(thread_of(reading, table, row)->waits, wait);
        }
    }
}

void thread_times_add(struct thread_times *times, const struct process *process,
                      const struct profile *profile, bool is_build_tool)
{
    if (!times->processes) {
        times->processes = g_ptr_array_new_with_free_func(free_process);
        times->by_pid = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    }
    g_autoptr(GHashTable) by_tid = g_hash_table_new(NULL, NULL);
    struct reading reading = {process_of(times, process), process, profile, .by_tid = by_tid};
    reading.process->has_execed = strcmp(process->ended, "exec") == 0;
    const struct table *threads = profile_table(profile, "threads");
    EACH_ROW(threads, row) {
        if (!isnan(cells_number(threads, row, "wall_ns"))) {
            add_totals(&reading, threads, row);
        }
    }
    add_samples(&reading, profile_table(profile, "cpu_thread_stacks"));
    add_waits(&reading, profile_table(profile, "wait_thread_stacks"));
    if (reading.process->image == process) {
        reading.process->is_build_tool = is_build_tool;
    }
}

void thread_times_add_skimmed(struct thread_times *times, const struct process *process,
                              const struct profile *profile)
{
    const struct table *table = profile_table(profile, "process");
    if (!times->processes || !table) {
        return;
    }
    g_autofree char *parent_key = process_pid_key(process, process->ppid);
    struct timed_process *parent = g_hash_table_lookup(times->by_pid, parent_key);
    parent = parent ? parent : times->processes->pdata[0];
    g_hash_table_insert(times->by_pid, process_pid_key(process, process->pid), parent);
    if (!parent->skimmed) {
        parent->skimmed = add_process(times, process, parent, PROCESS_UNKNOWN);
        parent->skimmed->is_build_tool = true;
    }
    struct process_cost cost = timeline_cost(profile);
    struct timed_thread *thread = parent->skimmed->threads->pdata[0];
    parent->children_ns += (double)fmaxl(cost.wall_ns, 0);
    thread->cpu_ns += (double)fmaxl(cost.cpu_ns, 0);
    g_array_set_size(thread->samples, 0);
    add_sample(thread, name_pool_string(table->names, "(build tools)"), thread->cpu_ns);
}

void thread_times_release(struct thread_times *times)
{
    g_clear_pointer(&times->processes, g_ptr_array_unref);
    g_clear_pointer(&times->by_pid, g_hash_table_unref);
}

bool timed_wait_is_for_child(const struct timed_thread *thread, const struct timed_wait *wait)
{
    return (wait->role == WAIT_ROLE_READ || wait->role == WAIT_ROLE_POLL) &&
           thread->process->children_ns >= wait->amount.amount / 2;
}

static double overlap_ns(const struct timed_process *one, const struct timed_process *other)
{
    double lag_ns = (double)other->image->started_unix_ns - (double)one->image->started_unix_ns;
    return fmin(one->image_ns, lag_ns + other->image_ns) - fmax(lag_ns, 0);
}

/* A program that mostly waits is taken to read from an older sibling that runs beside it, and to
 * write to a younger one. Forked workers and ranks are no pipeline. */
static bool is_for_next_stage(const struct timed_thread *thread, const struct timed_wait *wait)
{
    const struct timed_process *process = thread->process;
    bool is_read = wait->role == WAIT_ROLE_READ;
    bool is_write = wait->role == WAIT_ROLE_OWN && strcmp(wait->amount.stack->text, "write") == 0;
    if (!(is_read || is_write) || !process->parent || thread != process->threads->pdata[0] ||
        thread->wait_ns < thread->cpu_ns || process->image->rank >= 0 ||
        strcmp(process->image->program, process->parent->image->program) == 0) {
        return false;
    }
    const GPtrArray *siblings = process->parent->children;
    size_t end = MIN(process->position + NEAREST_STAGES + 1, siblings->len);
    for (size_t i = process->position - MIN(process->position, NEAREST_STAGES); i < end; i++) {
        const struct timed_process *sibling = siblings->pdata[i];
        if (sibling != process && (sibling->image->pid < process->image->pid) == is_read &&
            overlap_ns(process, sibling) >= wait->amount.amount / 2) {
            return true;
        }
    }
    return false;
}

bool timed_wait_is_work(const struct timed_thread *thread, const struct timed_wait *wait)
{
    bool is_input = wait->role == WAIT_ROLE_READ && !timed_wait_is_for_child(thread, wait);
    return !wait->outlived_process && (wait->role == WAIT_ROLE_OWN || is_input) &&
           !is_for_next_stage(thread, wait);
}

double timed_thread_work_ns(const struct timed_thread *thread)
{
    double ns = thread->cpu_ns;
    EACH_WAIT(thread, wait)
    {
        ns += timed_wait_is_work(thread, wait) ? wait->amount.amount : 0;
    }
    return ns;
}
