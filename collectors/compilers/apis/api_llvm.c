/* LLVM's pass managers, code generators and JITs. The C API's handles are the C++ objects'
 * addresses, so the same steps serve both. A module's source is not hashed: that would mean
 * printing it. */
#include "collectors/compilers/apis/compiler_call.h"
#include "collectors/compilers/apis/programs.h"
#include "collectors/compilers/passes/llvm_scopes.h"

/* For the functions that return their result in memory. */
#if defined(__x86_64__)
#define AFTER_RESULT_ADDRESS 1
#define RESULT_ADDRESS(hook) ((hook)->arguments[0])
#else
#define AFTER_RESULT_ADDRESS 0
#define RESULT_ADDRESS(hook) ((hook)->result_address)
#endif

static void name_unit(struct compiler_call *call, const char *getter)
{
    const char *(*get_name)(void *, size_t *) = llvm_library_export(call->hook->binding, getter);
    void *object = argument_pointer(call->hook, call->function->unit_argument);
    size_t length = 0;
    const char *name = get_name && object ? get_name(object, &length) : NULL;
    text_builder_add(&call->unit, name, length);
    /* rustc names its modules by hashes. */
    const char *crate = programs_crate();
    call->request.unit = crate ? crate : call->unit.text;
    call->request.stage = crate ? call->unit.text : NULL;
}

static void describe_module(struct compiler_call *call)
{
    name_unit(call, "LLVMGetModuleIdentifier");
}

static void describe_value(struct compiler_call *call)
{
    name_unit(call, "LLVMGetValueName2");
}

static void describe_symbol(struct compiler_call *call)
{
    call->request.unit = argument_pointer(call->hook, call->function->unit_argument);
}

static void describe_module_pipeline(struct compiler_call *call)
{
    describe_module(call);
    call->request.options = argument_pointer(call->hook, 1);
}

static void describe_function_pipeline(struct compiler_call *call)
{
    describe_value(call);
    call->request.options = argument_pointer(call->hook, 1);
}

/* The caller is a linker. */
static void describe_link(struct compiler_call *call)
{
    arguments_add_own(&call->arguments);
    call->request.unit = arguments_value(&call->arguments, "-o");
    arguments_name_unit(&call->arguments, &call->request);
}

/* An llvm::Error is a pointer, with a flag in its lowest bit. */
static void status_from_cxx_error(struct compiler_call *call)
{
    call->status = *(const uintptr_t *)RESULT_ADDRESS(call->hook) > 1 ? COMPILE_FAILED : COMPILE_OK;
}

static void start_scopes(struct compiler_call *call)
{
    llvm_scopes_start(&call->compile, call->hook->binding, call->function->phase);
}

#define LLVM(symbol, phase_name, position, describer, ...)                                     \
    COMPILES(symbol, "llvm", COMPILE_LLVM, .phase = (phase_name), .unit_argument = (position), \
             .describe = (describer), .prepare = start_scopes, .set_status = __VA_ARGS__)

#define LTO_RUN(rest)                                                                          \
    LLVM("_ZN4llvm3lto3LTO3runESt8functionIFNS_8ExpectedISt10unique_ptrINS_16CachedFileStream" \
         "ESt14default_deleteIS5_EEEEj" rest,                                                  \
         "LTO", 0, describe_link, status_from_cxx_error, .cxx_name = "llvm::lto::LTO::run")

COMPILER_HOOKS = {
    LLVM("LLVMRunPasses", "Optimizer", 0, describe_module_pipeline, status_from_error),
    LLVM("LLVMRunPassesOnFunction", "Optimizer", 0, describe_function_pipeline, status_from_error),
    LLVM("_ZN4llvm11PassManagerINS_6ModuleENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_",
         "Optimizer", AFTER_RESULT_ADDRESS + 1, describe_module, status_always_ok,
         .cxx_name = "llvm::ModulePassManager::run"),

    /* A legacy pass manager may optimise, generate code or both. */
    LLVM("LLVMRunPassManager", "LegacyPasses", 1, describe_module, status_always_ok),
    LLVM("LLVMRunFunctionPassManager", "LegacyPasses", 1, describe_value, status_always_ok),
    LLVM("_ZN4llvm6legacy11PassManager3runERNS_6ModuleE", "LegacyPasses", 1, describe_module,
         status_always_ok, .cxx_name = "llvm::legacy::PassManager::run"),
    LLVM("_ZN4llvm6legacy19FunctionPassManager3runERNS_8FunctionE", "LegacyPasses", 1,
         describe_value, status_always_ok, .cxx_name = "llvm::legacy::FunctionPassManager::run"),

    LLVM("LLVMTargetMachineEmitToMemoryBuffer", "CodeGenPasses", 1, describe_module,
         status_from_code),
    LLVM("LLVMTargetMachineEmitToFile", "CodeGenPasses", 1, describe_module, status_from_code),
    LLVM("LLVMOrcLLJITLookup", "JIT", 2, describe_symbol, status_from_error),
    LLVM("LLVMGetPointerToGlobal", "JIT", 1, describe_value, status_from_object),
    LLVM("LLVMGetFunctionAddress", "JIT", 1, describe_symbol, status_from_object),
    LLVM("LLVMGetGlobalValueAddress", "JIT", 1, describe_symbol, status_from_object),

    /* As of LLVM 14, 19 and 22. */
    LTO_RUN("EES2_IFNS3_ISB_EEjNS_9StringRefEEE"),
    LTO_RUN("RKNS_5TwineEEES2_IFNS3_ISE_EEjNS_9StringRefESC_EE"),
    LTO_RUN("RKNS_5TwineEEENS_9FileCacheE"),
};
