#include "report/summary/workload.h"

#include "report/cli/pattern.h"

/* Any of these may have a version behind. */
static const char LAUNCHERS[] =
    "^(mpirun|mpiexec|orte(run|d)|prte(run|d)?|(hydra_)?pmi_proxy|srun|slurmstepd)"
    "([-.][\\d.]+|\\.(openmpi|mpich|hydra))?$";

bool workload_includes(const struct run_set *set, const struct process *process)
{
    static GRegex *launchers;
    bool may_be = process->build_tool == BUILD_TOOL_NONE ||
                  (process->build_tool == BUILD_TOOL_UTILITY && !process->is_skimmed);
    return set->count == 1 || (may_be && !pattern_matches(&launchers, LAUNCHERS, process->program));
}

bool workload_is_build_tool(const struct run_set *set, const struct process *process)
{
    return set->count > 1 && (process->build_tool == BUILD_TOOL_RUNNER ||
                              build_tool_makes_output(process->build_tool));
}
