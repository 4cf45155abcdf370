// A test double: compilers with the names of real ones, which do whatever their caller asks. A
// "program" is a function, which the compile calls.
#include <chrono>
#include <cstddef>
#include <cstring>

extern "C" {

const char *fake_cubin;
size_t fake_cubin_size;

int nvrtcCompileProgram(void (*program)(), int, const char **)
{
    program();
    return 0;
}

int nvrtcGetCUBINSize(void *, size_t *size)
{
    *size = fake_cubin_size;
    return 0;
}

int nvrtcGetCUBIN(void *, char *cubin)
{
    std::memcpy(cubin, fake_cubin, fake_cubin_size);
    return 0;
}

void *LLVMRunPasses(void *, const char *, void *, void *)
{
    return nullptr;
}
}

// An LLVM whose profiler has every function, and a layout of its own.
namespace llvm
{

struct StringRef {
    const char *start;
    size_t length;
};

static char profiler[4096];
static bool is_on;

void *getTimeTraceProfilerInstance()
{
    return is_on ? profiler : nullptr;
}

void timeTraceProfilerInitialize(unsigned, StringRef)
{
    std::memset(profiler, 0x55, sizeof profiler);
    is_on = true;
}

void timeTraceProfilerBegin(StringRef, StringRef)
{
    std::chrono::steady_clock::now();
}

void timeTraceProfilerEnd()
{
}

void timeTraceProfilerCleanup()
{
    is_on = false;
}

} // namespace llvm
