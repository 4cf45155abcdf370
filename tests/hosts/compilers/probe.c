/* Looks for compilers as a program with optional ones does, and prints what it finds. */
#include <dlfcn.h>
#include <stdio.h>

#define NAMES(X)                   \
    X(nvrtcCompileProgram)         \
    X(nvJitLinkComplete)           \
    X(__nvJitLinkAddData_13_0)     \
    X(nvvmCompileProgram)          \
    X(oclocInvoke)                 \
    X(LLVMRunPasses)               \
    X(clang_parseTranslationUnit2) \
    X(gcc_jit_context_compile)     \
    X(glCompileShader)             \
    X(eglGetProcAddress)           \
    X(vkCreateComputePipelines)    \
    X(register_callback)

#define DECLARE(name) void name(void) __attribute__((weak));
NAMES(DECLARE)

int main(void)
{
#define PRINT(name) printf(#name " %d %d\n", name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL);
    NAMES(PRINT)
    return 0;
}
