#include "shim/life/life.h"

#include "shim/base/clock.h"
#include "shim/base/lock.h"
#include "shim/base/loss.h"
#include "shim/base/sanitizer.h"
#include "shim/hooks/hook.h"
#include "shim/life/launches.h"
#include "shim/life/parking.h"
#include "shim/life/sandbox.h"
#include "shim/life/tentative_children.h"
#include "shim/life/work_end.h"
#include "shim/options/identity.h"
#include "shim/options/notice.h"
#include "shim/options/options.h"
#include "shim/output/private_stack.h"
#include "shim/output/process_files.h"
#include "shim/output/run_folder.h"
#include "shim/record/names.h"
#include "shim/record/recording.h"
#include "shim/record/rows.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static struct option_entry size_cap = {
    .name = "PERFSHIM_RECORDING_BYTES",
    .description = "The most that one process's recording may grow to. Past it, rows that exist go "
                   "on counting, and new ones are dropped with a warning.",
    .kind = OPTION_BYTES,
    .fallback = "256M",
    .least = 256 << 10,
    .most = 8LL << 30,
};
REGISTER(option_entry, size_cap);

static uint32_t stopped_in; /* the generation that began with life_stop_profiling */

/* Held while a recording begins, and while its files are opened or written. */
static struct lock lock;

static void pass_through(void)
{
    process_state.phase = LIFE_PASSING_THROUGH;
    process_state.is_tentative = false;
    collectors_deselect_all();
    thread_begin_recording();
    /* Other threads' buffers belong to the old generation, so their hooks stop too. */
    generation_advance();
}

/* The generation advances before the first name is made, or that would start a recording again. */
static void begin_recording(int64_t age_ns)
{
    struct thread *inherited_newest = thread_newest();
    bool forked = state_pid() != 0;
    process_state.pid = getpid();
    clock_origin = clock_read(CLOCK_MONOTONIC) - age_ns;
    process_state.is_tentative = true;
    process_state.tentative_work = 0;
    work_end.has_come = false;
    struct thread *inherited = thread_begin_recording();
    rows_begin_recording();
    process_files_forget();
    loss_begin_recording();
    recording_set_cap(option_number(&size_cap));
    if (!recording_begin() || !names_inherit() || !generation_advance()) {
        pass_through();
        return;
    }
    names_begin_recording();
    warnings_prepare();
    if (forked) {
        tentative_children_note(state_pid(), true);
        collectors_after_fork(inherited, inherited_newest);
    }
}

/* A child of _Fork or clone is noticed late; its CPU time is the best measure of its age. */
bool life_notice_new_process(void)
{
    if (process_state.phase == LIFE_UNSTARTED && sanitizer_is_present()) {
        return false;
    }
    int saved_errno = errno;
    if (lock_take(&lock, LOCK_LIFE)) {
        if (generation_now() == 0) {
            begin_recording(state_pid() != 0 ? clock_read(CLOCK_PROCESS_CPUTIME_ID) : 0);
        }
        lock_release(&lock);
    }
    errno = saved_errno;
    return generation_now() != 0 && process_state.phase != LIFE_PASSING_THROUGH;
}

/* An earlier atfork handler may have called a hook, which has noticed the fork already. */
static void on_fork_in_child(void)
{
    if (process_state.phase == LIFE_PASSING_THROUGH) {
        return;
    }
    int saved_errno = errno;
    struct signal_hold hold = signals_hold();
    if (generation_now() == 0 || state_pid() != getpid()) {
        begin_recording(0);
    }
    signals_release(hold);
    errno = saved_errno;
}

static void before_fork(void)
{
    if (process_state.phase == LIFE_STARTED) {
        tentative_children_prepare();
    }
}

static void open_files_locked(void)
{
    if (state_is_tentative()) {
        process_state.is_tentative = false;
        tentative_children_note(state_pid(), false);
        process_files_open();
    }
}

static void open_files(void *context)
{
    (void)context;
    if (lock_take(&lock, LOCK_LIFE)) {
        open_files_locked();
        lock_release(&lock);
    }
}

void life_open_files(void)
{
    run_on_private_stack(open_files, NULL);
}

/* A program that is passed through still chooses the run's folder, for its children. */
static void configure(void *profiled)
{
    notice_start();
    options_read();
    recording_set_cap(option_number(&size_cap));
    identity_read();
    bool any_collector = collectors_select();
    if (any_collector) {
        run_folder_choose();
        identity_pass_on_start_folder();
    }
    notice_pass_on();
    if (any_collector && identity_is_wanted()) {
        rows_discard_unwanted(collector_is_selected);
        collectors_before_file();
        open_files(NULL);
        *(bool *)profiled = true;
    }
}

/* If the library is preloaded twice, under two paths, the loader binds the exported name to the
 * first copy's variable. */
static char this_copy;
EXPORT extern char perfshim_first_copy __attribute__((alias("this_copy")));

static bool is_first_copy(void)
{
    const char *volatile first = &perfshim_first_copy;
    return first == &this_copy;
}

static void start(void)
{
    bool profiled = false;
    life_hooks_install();
    if (is_first_copy() && !(state_is_recording() && run_on_private_stack(configure, &profiled))) {
        notice_start();
        notice_print("perfshim: cannot start a recording; the program runs on without one");
    }
    if (!profiled) {
        pass_through();
        return;
    }
    if (sanitizer_is_present()) {
        process_state.phase = LIFE_STARTED;
        life_stop_profiling(SANITIZER_REASON);
        return;
    }
    thread_own_allocations_begin();
    thread_watch_ends();
    pthread_atfork(before_fork, NULL, on_fork_in_child);
    collectors_start();
    sandbox_watch();
    launches_watch();
    thread_hooks_watch_names();
    work_end_watch();
    process_state.phase = LIFE_STARTED;
    hook_install();
    thread_own_allocations_end();
}

bool life_start(void)
{
    enum life_phase expected = LIFE_UNSTARTED;
    if (process_state.phase == LIFE_UNSTARTED && environ &&
        atomic_compare_exchange_strong(&process_state.phase, &expected, LIFE_STARTING)) {
        int saved_errno = errno;
        start();
        errno = saved_errno;
    }
    return process_state.phase == LIFE_STARTED;
}

__attribute__((constructor)) static void on_load(void)
{
    life_start();
}

struct writing {
    struct write_occasion occasion;
    bool written;
};

/* The recording takes the new state last, so that a death during the writing shows as one. */
static void write_out(void *context)
{
    struct writing *writing = context;
    if (!lock_take(&lock, LOCK_LIFE)) {
        return;
    }
    if (writing->occasion.state == RECORDING_RUNNING) {
        recording_set_state(RECORDING_RUNNING);
    }
    open_files_locked();
    collectors_before_write(&writing->occasion);
    rows_record_names();
    recording_note_time();
    if (writing->occasion.state == RECORDING_EXITED) {
        parking_stop_stragglers();
    }
    writing->written = process_files_write(writing->occasion.state);
    recording_set_state(writing->occasion.state);
    if (writing->written && writing->occasion.state == RECORDING_EXITED) {
        notice_folder(run_folder_path());
    }
    lock_release(&lock);
}

/* A process that has stopped profiling still notes how it ends. */
static bool has_tables_to_write(enum recording_state state)
{
    if (generation_is_current(stopped_in)) {
        recording_set_state(state);
    }
    return process_state.phase == LIFE_STARTED && state_is_recording() && !state_is_vfork_child();
}

static bool write_on_private_stack(struct write_occasion occasion)
{
    struct writing writing = {occasion, false};
    if (!run_on_private_stack(write_out, &writing)) {
        recording_set_state(occasion.state);
    }
    return writing.written;
}

bool life_write(struct write_occasion occasion)
{
    if (!has_tables_to_write(occasion.state)) {
        return false;
    }
    collectors_flush(&occasion);
    return write_on_private_stack(occasion);
}

/* Signals that arrive during the writing are discarded. Without perfshim the process would be gone
 * by then, and their handlers would run after the destructors. */
void life_end(int exit_code)
{
    if (!has_tables_to_write(RECORDING_EXITED)) {
        return;
    }
    int saved_errno = errno;
    struct signal_hold hold = signals_hold();
    signal_set pending_before = signals_pending();
    struct write_occasion occasion = {RECORDING_EXITED, exit_code};
    parking_begin();
    collectors_flush(&occasion);
    parking_stop_others();
    write_on_private_stack(occasion);
    parking_end();
    signals_discard(~pending_before);
    signals_release(hold);
    errno = saved_errno;
}

void life_stop_profiling(const char *reason)
{
    if (process_state.phase != LIFE_STARTED || !state_is_recording() || state_is_vfork_child()) {
        return;
    }
    warning_add_loss("recording", "*", "profiling stopped early, because %s", reason);
    collectors_stop();
    if (!state_is_tentative()) {
        life_write((struct write_occasion){.state = RECORDING_RUNNING});
    }
    pass_through();
    stopped_in = generation_now();
}
