/* The C half of the entries in hook_x86_64.S and hook_aarch64.S. */
#include "shim/hooks/hook_patch.h"
#include "shim/hooks/hook_return.h"
#include "shim/hooks/hook_thunks.h"

#if defined(__x86_64__)
#define ARGUMENT_REGISTERS 6
#else
#define ARGUMENT_REGISTERS 8
#endif

/* The volatile keeps the loop from becoming a call of memcpy, which is slower for so few. */
void hook_dispatch(struct hook_call *call, const uintptr_t *stack_arguments)
{
    const struct hook *hook = call->binding->hook;
    const volatile uintptr_t *next = stack_arguments;
    for (size_t i = ARGUMENT_REGISTERS; i < hook->argument_count; i++) {
        call->arguments[i] = *next++;
    }
    call->caller = (const void *)hook_return_caller((uintptr_t)call->caller);
    hook->handler(call);
}

void *hook_dispatch_before(struct hook_call *call)
{
    const struct hook *hook = call->binding->hook;
    if (call->binding->unbound_slot != NULL) {
        call->binding = hook_bind_late(call->binding);
        if (hook->entry != hook_before_entry) {
            return (void *)hook->entry;
        }
    }
    call->result[1] = (uintptr_t)call->binding->real;
    call->caller = (const void *)hook_return_caller((uintptr_t)call->caller);
    hook->handler(call);
    return (void *)call->result[1];
}

static void look_up(struct hook_call *call, size_t name_position)
{
    hook_forward(call);
    const char *name = (const char *)call->arguments[name_position];
    call->result[0] = (uintptr_t)hook_wrap(name, (void *)call->result[0], call->caller);
}

void hook_lookup_by_first(struct hook_call *call)
{
    look_up(call, 0);
}

void hook_lookup_by_second(struct hook_call *call)
{
    look_up(call, 1);
}
