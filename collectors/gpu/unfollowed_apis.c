/* HIP and Level Zero, whose work is missing from the GPU tables. A loss says so once the program
 * makes a context or a queue, takes device memory or launches. Loading their libraries and listing
 * devices, as many programs do before they choose another API, is no use of them. */
#include "report/core/base/numbers.h"
#include "shim/hooks/hook.h"
#include "shim/record/collector.h"
#include "shim/record/warnings.h"

static void count_loss(struct warning *warning, const char *api)
{
    warning_repeat_loss(warning, 1, "gpu", "gpu_* *.gpu_* lines.launches",
                        "the program uses %s, which perfshim does not follow: the GPU figures "
                        "leave out that work",
                        api);
}

static void before_hip_call(struct hook_call *call)
{
    (void)call;
    static struct warning warning;
    count_loss(&warning, "HIP");
}

static void before_level_zero_call(struct hook_call *call)
{
    (void)call;
    static struct warning warning;
    count_loss(&warning, "Level Zero");
}

#define HIP(name) HOOK_BEFORE("hip" name, before_hip_call)
#define LEVEL_ZERO(name) HOOK_BEFORE("ze" name, before_level_zero_call)

/* HIP has an implicit context and queue, so its launches are listed too. Libraries that launch by
 * its C++ names load a module first. In Level Zero all work needs a context and a command list. */
static const struct hook hooks[] = {
    HIP("CtxCreate"),
    HIP("StreamCreate"),
    HIP("StreamCreateWithFlags"),
    HIP("StreamCreateWithPriority"),
    HIP("Malloc"),
    HIP("MallocAsync"),
    HIP("MallocManaged"),
    HIP("MallocPitch"),
    HIP("ModuleLoad"),
    HIP("ModuleLoadData"),
    HIP("ModuleLoadDataEx"),
    HIP("LaunchKernel"),
    HIP("LaunchKernel_spt"),
    HIP("LaunchKernelExC"),
    HIP("LaunchByPtr"),
    HIP("LaunchCooperativeKernel"),
    HIP("LaunchCooperativeKernel_spt"),
    HIP("ExtLaunchKernel"),
    HIP("ModuleLaunchKernel"),
    HIP("DrvLaunchKernelEx"),
    HIP("GraphLaunch"),
    LEVEL_ZERO("ContextCreate"),
    LEVEL_ZERO("ContextCreateEx"),
    LEVEL_ZERO("CommandQueueCreate"),
    LEVEL_ZERO("CommandQueueExecuteCommandLists"),
    LEVEL_ZERO("CommandListCreate"),
    LEVEL_ZERO("CommandListCreateImmediate"),
    LEVEL_ZERO("CommandListAppendLaunchKernel"),
};

static void start(void)
{
    static const struct hook_table table = {hooks, .count = COUNT_OF(hooks)};
    if (collector_is_selected("opencl") || collector_is_selected("cuda") ||
        collector_is_selected("vulkan")) {
        hook_register(&table);
    }
}

static struct collector unfollowed_collector = {.start = start};
REGISTER(collector, unfollowed_collector);
