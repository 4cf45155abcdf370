/* Turns a call of a compiler library's function into a row. Each api_*.c lists one API's functions
 * in a COMPILER_HOOKS array, and says how to read their arguments and results. OpenCL's and
 * Vulkan's are hooked by their collectors, and compilers that are programs are in programs.c. */
#pragma once

#include "collectors/compilers/inputs/arguments.h"
#include "collectors/compilers/inputs/inputs.h"
#include "shim/hooks/hook.h"

struct compiler_call {
    const struct compiler_function *function;
    const struct hook_call *hook;
    struct compile compile;
    struct compile_request request;
    /* Room for the request's texts, released before the compiler runs. */
    struct text_builder unit;
    struct text_builder stage;
    struct arguments arguments;
    enum compile_status status;
    cell result;
};

/* Every step is optional. */
struct compiler_function {
    const char *compiler;
    enum compile_family family;
    enum inputs_api api;    /* for describe_from_inputs */
    const char *cxx_name;   /* shown in place of a mangled symbol */
    const char *phase;      /* for LLVM: the call's name in the timer tree */
    unsigned unit_argument; /* for LLVM: the position of the argument that names the unit */

    bool (*applies)(const struct hook_call *hook);  /* false if this call compiles nothing */
    void (*describe)(struct compiler_call *call);   /* fills in the request */
    void (*prepare)(struct compiler_call *call);    /* once the compile has begun */
    void (*set_status)(struct compiler_call *call); /* once it has returned */
    void (*finish)(struct compiler_call *call);     /* once the compile has ended */
};

/* Which argument of a destroying function is the handle, or its address. */
struct destroyed_handle {
    enum inputs_api api;
    unsigned argument;
    bool by_address;
};

/* The linker joins these arrays into one hook table, so they must have no padding between them. */
#define COMPILER_HOOKS                                       \
    __attribute__((used, section("perfshim_compiler_hooks"), \
                   aligned(8))) static const struct hook hooks[]

/* A function that compiles. What follows its name initializes a struct compiler_function. */
#define COMPILES(symbol, ...) COMPILES_WITH(HOOK_IN_REGISTERS, symbol, __VA_ARGS__)
#define COMPILES_WITH(argument_count, symbol, ...)             \
    HOOK_GENERIC(symbol, argument_count, compiler_call_record, \
                 (&(const struct compiler_function){__VA_ARGS__}))

/* Runs `void function(const struct hook_call *)` after a call that does not compile. */
#define AFTER(symbol, function) \
    HOOK_GENERIC(symbol, HOOK_IN_REGISTERS, compiler_call_after, (const void *)(function))

/* Forgets a handle's inputs. What follows the name initializes a struct destroyed_handle. */
#define DESTROYS(symbol, ...)                                      \
    HOOK_GENERIC(symbol, HOOK_IN_REGISTERS, compiler_call_destroy, \
                 (&(const struct destroyed_handle){__VA_ARGS__}))

/* For the macros only. */
void compiler_call_record(struct hook_call *hook);
void compiler_call_after(struct hook_call *hook);
void compiler_call_destroy(struct hook_call *hook);

static inline void *argument_pointer(const struct hook_call *hook, unsigned position)
{
    return (void *)hook->arguments[position];
}

/* The handle that an argument points at, or 0. */
static inline uint64_t handle_at(const struct hook_call *hook, unsigned position)
{
    const uint64_t *handle = argument_pointer(hook, position);
    return handle ? *handle : 0;
}

/* The result of a function that returns an int or an enum. */
static inline int int_result(const struct hook_call *hook)
{
    return (int)hook->result[0];
}

/* What the compiler's library exports beside the hooked function, or NULL. */
static inline void *compiler_export(const struct compiler_call *call, const char *name)
{
    return hook_sibling(call->hook->binding->real, name);
}

/* Fills in the request from the handle in the first argument. */
void describe_from_inputs(struct compiler_call *call);

/* Values of `set_status`, by what the function returns. */
void status_from_code(struct compiler_call *call);   /* an int; 0 is success */
void status_from_error(struct compiler_call *call);  /* a pointer; NULL is success */
void status_from_object(struct compiler_call *call); /* a pointer; NULL is failure */
void status_from_bool(struct compiler_call *call);   /* false is failure */
void status_always_ok(struct compiler_call *call);   /* it returns only if it succeeds */
