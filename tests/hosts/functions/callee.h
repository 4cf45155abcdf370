/* The functions of callee_plugin.so, and what the hosts that call them share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

typedef long callback(long);

extern _Atomic long callee_counted_calls;

long lib_next(long value);
long lib_other(long value);
long lib_counted(long value);
long lib_call(callback *function, long value); /* adds 1 to its result */
long lib_jump(callback *function, long value); /* by a tail call */
long lib_sleep(long ms);
long lib_indirect(long value);
long lib_versioned(long value);
int lib_swap_errno(int value);
callback *lib_address_of_next(void);

struct scenario {
    const char *name;
    void (*run)(void);
};

static inline int run_scenario(const struct scenario *scenarios, const char *name)
{
    while (strcmp(scenarios->name, name) != 0) {
        scenarios++;
    }
    scenarios->run();
    return 0;
}
