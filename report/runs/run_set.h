/* The processes of one or more runs. Opening reads the identity of each; a pass then reads their
 * tables one process at a time, so memory follows the largest recording and not their number. */
#pragma once

#include "report/core/base/build_tools.h"
#include "report/runs/naming.h"
#include "report/runs/recording_file.h"

#define PROCESS_UNKNOWN (-1)

struct process_tag {
    const char *key;
    const char *value;
};

/* Strings are never NULL unless a comment says so, and last as long as the set. */
struct process {
    const char *name;   /* its folder's, with the run's in front if two would be the same */
    const char *folder; /* paths, as reached from the working directory */
    const char *recording;
    const char *program;
    const char *host;
    const char *kept_command; /* NULL in a large set; use process_command */
    const char *counters;
    const char *executable;
    const char *working_folder;
    const char *start_folder;
    const char *ended;   /* as in `struct profile` */
    const char *problem; /* why it is incomplete; NULL if it is not */
    bool is_readable;    /* if not, passes leave it out */
    bool ended_unaware;  /* as in `struct profile` */
    bool is_skimmed;     /* see large_build.h */
    enum build_tool build_tool;
    int64_t pid; /* each of these may be PROCESS_UNKNOWN */
    int64_t ppid;
    int64_t rank;
    int64_t ranks;
    int64_t started_unix_ns; /* times in its tables count from here */
    int64_t as_of_unix_ns;
    int64_t wall_ns;
    int64_t cpu_ns;
    int64_t exit_code;
    int64_t max_rss_bytes;
    int64_t cpus;
    int64_t memory_bytes; /* the machine's, or its control group's limit if that is less */
    struct seen_ending seen_ending; /* if the file lacks it; passes apply it to their copies */
    const struct process_tag *tags;
    size_t tag_count;
};

struct run_set {
    struct process *processes; /* in order of starting */
    size_t count;
    size_t problem_count; /* of processes that are incomplete */
    char **paths;         /* as given */
    /* Of every table that some process declares, with or without rows, each a
     * const struct table_declaration *. They have the columns of all the versions met. */
    GPtrArray *declarations;
    GArray *derivations;    /* of struct derivation: those of them that the command makes */
    struct name_pool names; /* shared by all passes, so that names compare by pointer */
    struct arena arena;
    struct profile_cache cache;
    struct arena spare_arena; /* for the next visit */
    struct sweep *sweep;      /* use sweep_of */
    bool is_quiet;
    bool is_narrowed; /* some of the run's processes were left out */
    /* Passes save files, lines and their text in each process's folder, for after an edit. */
    bool saves_lines;
    enum {
        OWN_SOURCE_UNKNOWN,
        OWN_SOURCE_FOUND,
        OWN_SOURCE_NONE,
    } own_source; /* in any process's stacks; the table `lines` finds out */
};

/* Each path is a run's folder, a process's folder or a recording. Damaged processes are named on
 * stderr and counted. NULL, after a message, if a path holds no recording or none is readable. */
struct run_set *run_set_open(char *const *paths, size_t count);

/* The same with no message and no line of progress, ever. */
struct run_set *run_set_open_quietly(char *const *paths, size_t count);

void run_set_close(struct run_set *set);

/* Drops the processes that `keeps` rejects. */
void run_set_narrow(struct run_set *set,
                    bool (*keeps)(const struct process *process, void *context), void *context);

/* STATUS_BAD_INPUT if some process is incomplete, otherwise STATUS_FINE. */
int run_set_status(const struct run_set *set);

/* NULL if no process declares that table. */
const struct table_declaration *run_set_declaration(const struct run_set *set, const char *table);

/* True if every counter that was on in some process of `other` was on in one of `set`. */
bool run_set_has_counters_of(const struct run_set *set, const struct run_set *other);

/* A new table: for the whole path of each run's folder, an array of its processes, in order. */
GHashTable *run_set_by_folder(const struct run_set *set);

/* A copy that lasts as long as the set. */
const char *run_set_keep(struct run_set *set, const char *string);

/* NULL if it has no such tag. */
const char *run_set_tag(const struct process *process, const char *key);

struct run_pass {
    enum naming naming;
    /* The tables to read: those that `wants_table` accepts, a NULL-terminated list, or else all but
     * those `on_request`. */
    bool (*wants_table)(const char *name, void *context);
    const char *const *tables;
    /* The tables last until it returns, and their names as long as the set. */
    void (*visit)(const struct process *process, const struct profile *profile, void *context);
    void *context;
    /* If set, it is shown each declaration of each recording. */
    void (*declared)(const struct table_declaration *declaration, void *context);
    const char *const *unread_columns; /* as in struct profile_input */
    bool saves_names; /* of frames, in each process's folder, for when its binaries are gone */
};

/* Visits each readable process in order, or just one. */
void run_set_each(struct run_set *set, const struct run_pass *pass);
void run_set_visit(struct run_set *set, const struct process *process, const struct run_pass *pass);

/* Its command line as a new string, or "". In a large set, this reads its recording again. */
char *process_command(const struct process *process);

/* A new string that stands for `pid` on the machine that `process` ran on. */
char *process_pid_key(const struct process *process, int64_t pid);
