/* Every awkward host, and what its profile must hold. */
#include <signal.h>

#include "tests/system/awkward/judge.h"

AWKWARD(endings, nothing, .marks = 2)
AWKWARD(endings, by_exit, .marks = 2, .status = 3)
AWKWARD(endings, by_posix_exit, .marks = 1, .status = 3)
AWKWARD(endings, by_c99_exit, .marks = 1, .status = 3)
AWKWARD(endings, by_quick_exit, .marks = 2, .status = 3)
AWKWARD(endings, by_exit_inside_exit, .marks = 2, .status = 3)
AWKWARD(endings, by_system_call, .marks = 1, .status = 3, .died = 1)
AWKWARD(endings, by_abort, .marks = 1, .signal = SIGABRT, .died = 1)
AWKWARD(endings, by_bad_pointer, .marks = 1, .signal = SIGSEGV, .died = 1)
AWKWARD(endings, by_stack_overflow, .marks = 1, .signal = SIGSEGV, .died = 1)
AWKWARD(endings, by_sigterm, .marks = 1, .signal = SIGTERM, .died = 1)
AWKWARD(endings, by_sigkill, .marks = 1, .signal = SIGKILL, .died = 1)
AWKWARD(endings, by_handler_inside_malloc, .marks = 1, .status = 3)
AWKWARD(endings, by_execl, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execle, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execlp, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execv, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execve, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execvp, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execvpe, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_fexecve, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_execveat, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, by_exec_with_empty_environment, .marks = 1, .execs = 1)
AWKWARD(endings, by_exec_while_threads_allocate, .marks = 3, .others = 1, .execs = 1)
AWKWARD(endings, after_failed_exec, .marks = 2)
AWKWARD(endings, killed_after_failed_exec, .marks = 2, .signal = SIGKILL, .died = 1)
AWKWARD(endings, by_exit_from_another_thread, .marks = 1, .status = 3)
AWKWARD(endings, by_many_threads_at_once, .marks = 1, .status = 3)
AWKWARD(endings, by_pthread_exit_from_main, .marks = 2)
AWKWARD(endings, with_cancellation_pending, .marks = 1, .status = 3)

AWKWARD(children, by_fork, .marks = 3, .others = 1)
AWKWARD(children, by_fork_without_handlers, .marks = 3, .others = 1)
AWKWARD(children, by_raw_clone, .marks = 3, .others = 1)
AWKWARD(children, by_fork_with_allocating_handlers, .marks = 6, .others = 1)
AWKWARD(children, by_fork_from_a_thread, .marks = 3, .others = 1)
AWKWARD(children, by_fork_then_threads, .marks = 3, .others = 1)
AWKWARD(children, by_fork_while_threads_allocate, .marks = 10, .others = 8)
AWKWARD(children, by_fork_while_a_thread_walks_libraries, .marks = 3, .others = 1)
AWKWARD(children, by_fork_then_exec, .marks = 4, .others = 1)
AWKWARD(children, by_fork_then_sigkill, .marks = 3, .others = 1, .died = 1, .sample_bytes = "64k")
AWKWARD(children, by_vfork, .marks = 4, .others = 1)
AWKWARD(children, by_vfork_whose_exec_fails, .marks = 2)
AWKWARD(children, by_posix_spawn, .marks = 4, .others = 1)
AWKWARD(children, by_system, .marks = 4, .others = 1)
AWKWARD(children, by_popen, .marks = 4, .others = 1)
AWKWARD(children, by_subshells, .marks = 4, .others = 1)
AWKWARD(children, by_double_fork, .marks = 3, .others = 2)
AWKWARD(children, by_daemon, .marks = 4, .others = 2)

AWKWARD(surroundings, counts_descriptors_and_threads, .marks = 2)
AWKWARD(surroundings, reuses_every_descriptor, .marks = 2)
AWKWARD(surroundings, closes_stdin, .marks = 2)
AWKWARD(surroundings, closes_stderr, .marks = 2)
AWKWARD(surroundings, reuses_stderr, .marks = 2)
AWKWARD(surroundings, starts_without_descriptors, .marks = 3, .others = 1, .execs = 1)
AWKWARD(surroundings, changes_folder, .marks = 2)
AWKWARD(surroundings, changes_root, .marks = 2, .needs_report = true)
AWKWARD(surroundings, clears_environment, .marks = 2)
AWKWARD(surroundings, overwrites_arguments, .marks = 2)
AWKWARD(surroundings, sets_locale_and_umask, .marks = 2)
AWKWARD(surroundings, drops_privileges, .marks = 2, .needs_report = true)
AWKWARD(surroundings, enters_user_namespace, .marks = 2)
AWKWARD(surroundings, forbids_other_system_calls, .marks = 1, .stops_early = true)
AWKWARD(surroundings, forbids_other_system_calls_without_prctl, .marks = 1, .stops_early = true)
AWKWARD(surroundings, lowers_address_space, .marks = 2)
AWKWARD(surroundings, starts_with_little_address_space, .marks = 3, .others = 1, .execs = 1)
AWKWARD(surroundings, exhausts_address_space, .marks = 2, .needs_report = true)
AWKWARD(surroundings, lowers_descriptor_limit, .marks = 2, .needs_report = true)
AWKWARD(surroundings, starts_with_two_free_descriptors, .marks = 3, .others = 1, .execs = 1)
AWKWARD(surroundings, lowers_file_size, .marks = 2, .needs_report = true)
AWKWARD(surroundings, starts_with_small_file_size, .marks = 3, .others = 1, .execs = 1)
AWKWARD(surroundings, starts_with_tiny_file_size, .marks = 3, .others = 1, .execs = 1,
        .may_complain = true)
AWKWARD(surroundings, deletes_run_folder, .marks = 2)

AWKWARD(signals, handles_sigsegv, .marks = 2)
AWKWARD(signals, checks_dispositions, .marks = 2)
AWKWARD(signals, checks_dispositions_after_exec, .marks = 3, .others = 1, .execs = 1)
AWKWARD(signals, waits_for_signal, .marks = 2)
AWKWARD(signals, takes_timer_inside_malloc, .marks = 2)
AWKWARD(signals, maps_memory_in_handler, .marks = 2)
AWKWARD(signals, forks_in_handler, .marks = 2, .others = 10)
AWKWARD(signals, stops_the_world, .marks = 2)
AWKWARD(signals, stops_a_thread_inside_dlsym, .marks = 2)
AWKWARD(signals, leaves_hooks_by_longjmp, .marks = 2)
AWKWARD(signals, exits_on_small_signal_stack, .marks = 2)

AWKWARD(threads, thousands_of_short_threads, .marks = 2002)
AWKWARD(threads, smallest_stack, .marks = 3)
AWKWARD(threads, exit_on_smallest_stack, .marks = 2)
AWKWARD(threads, coroutine_on_small_stack, .marks = 3)
AWKWARD(threads, cancellation, .marks = 3)
AWKWARD(threads, allocation_in_tls_destructors, .marks = 42)
AWKWARD(threads, attributes_as_first_call, .marks = 4)

AWKWARD(fibers, hooked_calls_under_a_guard_page, .marks = 2)
AWKWARD(fibers, neighbour_is_unmapped, .marks = 2)
AWKWARD(fibers, neighbour_is_unmapped_under_a_thread_stack, .marks = 2)
AWKWARD(fibers, guard_page_within_the_thread_stack, .marks = 2)
AWKWARD(fibers, clone_with_shared_memory, .marks = 2, .may_drop_events = true)

AWKWARD(last_moments, thread_waits_at_exit, .marks = 2)
AWKWARD(last_moments, thread_waits_at_posix_exit, .marks = 1)
AWKWARD(last_moments, many_threads_wait_at_exit, .marks = 2)
AWKWARD(last_moments, slow_last_flush, .marks = 2)
AWKWARD(last_moments, sigpipe_in_last_flush, .marks = 2, .signal = SIGPIPE, .died = 1)
AWKWARD(last_moments, handled_signal_at_exit, .marks = 2)
AWKWARD(last_moments, deadly_signal_at_exit, .marks = 2)
AWKWARD(last_moments, threads_hold_locks_at_exit, .marks = 2)
AWKWARD(last_moments, last_handler_joins_a_thread, .marks = 2)

static void expect_death(const struct run *run, const char *signal)
{
    run_succeeded(PERFSHIM("report", run->folder));
    struct csv *process = run_table(run, "last_moments", "process");
    cr_assert_str_eq(csv_text(process, 0, "ended"), "died");
    cr_assert_str_eq(csv_text(process, 0, "signal"), signal);
    cr_assert(*signal == '\0' || *csv_text(process, 0, "exit_code") == '\0');
}

Test(last_moments, a_death_during_the_writing_is_no_exit)
{
    expect_death(RUN(.argv = LIST(host_path("awkward/last_moments"), "sigkill_at_exit")), "");
}

Test(last_moments, a_death_after_the_writing_is_no_exit_if_a_parent_sees_it)
{
    const char *host = host_path("awkward/last_moments");
    expect_death(RUN_OK(.argv = LIST("sh", "-c", "$0 last_handler_dies; true", host)), "15");
    expect_death(RUN(.argv = LIST(build_path("perfshim"), "run", "-o", "run", "--", host,
                                  "last_handler_dies"),
                     .alone = true),
                 "15");
}

AWKWARD(cxx, exceptions_across_threads, .marks = 2)
AWKWARD(cxx, bad_alloc, .marks = 3)
AWKWARD(cxx, new_handler, .marks = 6)
AWKWARD(cxx, aligned_new, .marks = 4)
AWKWARD(cxx, late_destructors, .marks = 4)

AWKWARD(loader, origin_run_path, .marks = 2)
AWKWARD(loader, deep_binding, .marks = 2)
AWKWARD(loader, new_namespace, .marks = 2)
AWKWARD(loader, reloading_while_threads_allocate, .marks = 2)
AWKWARD(loader, next_symbol_from_plugin, .marks = 2)
AWKWARD(loader, probing_for_absent_libraries, .marks = 2)
AWKWARD(loader, many_libraries_with_tls, .marks = 2)
AWKWARD(loader, plugin_with_static_tls, .marks = 2)
AWKWARD(loader, allocation_while_walking_libraries, .marks = 2)
AWKWARD(loader, cxx_plugin_in_c_host, .marks = 5)
AWKWARD(loader, pending_dlerror, .marks = 2)

AWKWARD(contracts, allocation_before_constructors, .marks = 3)
AWKWARD(contracts, errno_is_kept, .marks = 2)
AWKWARD(contracts, traps_floating_point, .marks = 2)
AWKWARD(contracts, zero_sizes, .marks = 2)
AWKWARD(contracts, impossible_sizes, .marks = 2)
AWKWARD(contracts, bad_alignments, .marks = 2)
AWKWARD(contracts, page_alignment, .marks = 3)
AWKWARD(contracts, usable_size_is_writable, .marks = 2)

static void judge_beside_wrapper(const char *first, const char *second)
{
    judge("surroundings", "work",
          &(struct expectation){.marks = 4,
                                .preload = formatted("%s:%s", first, second),
                                .preload_alone = host_path("awkward/wrapper_plugin.so")});
}

Test(preload, before_another)
{
    judge_beside_wrapper(build_path("libperfshim.so"), host_path("awkward/wrapper_plugin.so"));
}

Test(preload, after_another)
{
    judge_beside_wrapper(host_path("awkward/wrapper_plugin.so"), build_path("libperfshim.so"));
}

static char *renamed_library(void)
{
    char *copy = formatted("%s/renamed.so", scratch_folder());
    RUN_OK(.argv = LIST("cp", build_path("libperfshim.so"), copy), .alone = true);
    return copy;
}

Test(preload, under_another_name)
{
    judge("children", "by_posix_spawn",
          &(struct expectation){.marks = 4, .others = 1, .preload = renamed_library()});
}

/* As when `perfshim run` is used where LD_PRELOAD already names an installed copy. */
Test(preload, twice)
{
    char *both = formatted("%s:%s", build_path("libperfshim.so"), renamed_library());
    judge("children", "by_fork", &(struct expectation){.marks = 3, .others = 1, .preload = both});
}
