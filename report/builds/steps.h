/* The steps of a build: each command that it ran, with its helpers. docs/builds.md has the rules.
 */
#pragma once

#include "report/builds/build_command.h"
#include "report/runs/run_set.h"

#define STEPS_TABLE "steps"

enum step_cache {
    STEP_NOT_CACHED,
    STEP_CACHE_WAS_HIT,
    STEP_CACHE_WAS_MISSED,
    STEP_CACHE_UNKNOWN /* a server does the work */
};

enum step_failure {
    STEP_NO_FAILURE,        /* or none that reached the top of the build */
    STEP_FAILED_ON_THE_WAY, /* its parent started more, as with make -k or a "-" before a recipe */
    STEP_FAILED_LAST
};

/* Unknown figures are PROCESS_UNKNOWN. Texts last as long as the run set. */
struct step {
    const char *name;
    enum step_kind kind;
    enum step_cache cache;
    enum step_failure failure;
    bool is_probe;
    bool configures;
    bool is_unfinished;
    bool is_under_runner;
    struct step *outer;    /* the step that ran this one, as configure runs a probe */
    const char *recording; /* of the process whose table has its row */
    int64_t start_unix_ns;
    int64_t start_ns; /* from the start of its run */
    int64_t wall_ns;
    int64_t cpu_ns; /* without that of the steps inside it */
    int64_t max_rss_bytes;
    int64_t weighted_ns;
    int64_t alone_ns;
    int64_t exit_code;
    int64_t processes;
    size_t lane; /* steps that overlap have different ones, from 0 */
    /* The program in which it spent most time. */
    const char *tool;
    enum build_tool tool_kind;
    int64_t tool_ns;
    const char *unseen_compiler; /* one that it ran, and that has no row in `compiles`; or NULL */
};

/* Appends a new struct step for each of one run's steps, in order of starting. There are none
 * unless it ran a build tool. `processes` are those of `run_folder`, in order of starting. False if
 * some launches were dropped. */
bool steps_find(struct run_set *set, const char *run_folder, const GPtrArray *processes,
                GPtrArray *steps);

/* A new array of the steps of the processes that the set has now. */
GPtrArray *steps_of_kept_processes(const struct run_set *set);
