/* One rank's time inside MPI and outside it, and the ranks grouped into jobs. */
#pragma once

#include "report/runs/run_set.h"
#include "report/stacks/frame_text.h"

/* The tables that mpi_rank_read reads. */
#define MPI_RANK_TABLES \
    "functions", "slowest_calls", "threads", "timeline", "cpu_thread_stacks", "wait_thread_stacks"

/* A rank's span runs from the end of MPI_Init to the start of MPI_Finalize. */
struct mpi_rank {
    const struct process *process;
    double life_ns;
    double start_up_ns;
    double inside_ns;  /* of the span */
    double outside_ns; /* the rest of it */
    double shutdown_ns;
    bool is_estimated; /* samples stand in for calls that have no time */
    bool is_unknown;   /* the split cannot be trusted */
    bool polls;        /* it made many calls that only ask whether a message has come */
    /* Of the thread that calls MPI. The first two are sampled, and outside MPI. */
    double cpu_ns;
    double wait_ns;
    double run_queue_ns;
    GHashTable *calls; /* a name from mpi_calls.h to its time, without start-up */
    GHashTable *lines; /* a frame's `with_line` to its time outside MPI */
};

/* NULL unless the process is a rank with timed MPI calls. */
struct mpi_rank *mpi_rank_read(struct frame_cache *cache, const struct process *process,
                               const struct profile *profile);
void mpi_rank_free(void *rank);

/* `ranks` are in order of starting, and not empty. Returns a new array with an array of them for
 * each job. Ranks of jobs that cannot be told apart are left out. */
GPtrArray *mpi_rank_jobs(const GPtrArray *ranks);

/* For `calls` and `lines`. A key that is not there has a time of 0. */
GHashTable *times_new(void);
void times_add(GHashTable *times, const void *key, double ns);
double times_of(GHashTable *times, const void *key);

/* The key whose time most exceeds that in `less`, which may be NULL. NULL if none does. */
const void *times_greatest(GHashTable *times, GHashTable *less);
