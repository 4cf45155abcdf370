#include "report/runs/large_build.h"

/* Processes of a large build. A script that only runs sed and sh a thousand times is none. */
#define MIN_TOOLS 1000
#define MIN_MAKERS 100

const char *const large_build_unread_columns[] = {"command", "started", "options", NULL};

static bool may_be_skimmed(const struct process *process)
{
    bool has_ended = strcmp(process->ended, "exit") == 0 || strcmp(process->ended, "exec") == 0;
    return process->build_tool != BUILD_TOOL_NONE && has_ended && !process->ended_unaware &&
           !process->seen_ending.is_seen && !process->problem;
}

void large_build_mark(struct run_set *set)
{
    size_t tools = 0;
    size_t makers = 0;
    int64_t first_pid = PROCESS_UNKNOWN;
    for (size_t i = 0; i < set->count; i++) {
        struct process *process = &set->processes[i];
        if (process->build_tool == BUILD_TOOL_NONE) {
            process->build_tool = build_tool_of(process->program);
        }
        tools += process->build_tool != BUILD_TOOL_NONE;
        makers += build_tool_makes_output(process->build_tool);
        first_pid = first_pid == PROCESS_UNKNOWN ? process->pid : first_pid;
    }
    bool is_large = tools >= MIN_TOOLS && makers >= MIN_MAKERS;
    for (size_t i = 0; i < set->count; i++) {
        struct process *process = &set->processes[i];
        process->is_skimmed = is_large && process->pid != first_pid && may_be_skimmed(process);
    }
}

bool large_build_skim_reads(const char *table)
{
    static const char *const insides[] = {
        "heap_sizes", "lines",    "mapped_files", "memory_history", "open_waits", "shared_mappings",
        "threads",    "timeline", NULL,
    };
    return !g_str_has_suffix(table, "_stacks") && !g_strv_contains(insides, table);
}
