#include "shim/sandbox.h"

#include "report/core/declaration.h"
#include "shim/hook.h"
#include "shim/life.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

#define REASON "the program installed a seccomp filter"

static void on_prctl(struct hook_call *call)
{
    /* Programs pass a null filter to learn whether the kernel has seccomp. */
    if ((int)call->arguments[0] == PR_SET_SECCOMP &&
        ((int)call->arguments[1] == SECCOMP_MODE_STRICT || call->arguments[2] != 0)) {
        life_retire(REASON);
    }
    hook_forward(call);
}

static void on_seccomp_load(struct hook_call *call)
{
    life_retire(REASON);
    hook_forward(call);
}

void sandbox_watch(void)
{
    static const struct hook hooks[] = {
        HOOK_GENERIC("prctl", on_prctl, NULL),
        HOOK_GENERIC("seccomp_load", on_seccomp_load, NULL),
    };
    static const struct hook_table table = {.hooks = hooks, .count = COUNT_OF(hooks)};
    hook_register(&table);
}
