/* Tells the processes that are a run's workload from the tools that only start or build it. */
#pragma once

#include "report/runs/run_set.h"

/* False for a launcher, a shell, a build tool or a compiler, unless it is the run's only process.
 * Nothing that such a tool does with its own memory is a finding. */
bool workload_includes(const struct run_set *set, const struct process *process);

/* True for a compiler, a linker, make and the like, but not for a shell or for the run's only
 * process. Its stacks are in no finding. */
bool workload_is_build_tool(const struct run_set *set, const struct process *process);
