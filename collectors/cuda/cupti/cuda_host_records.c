/* What the driver does on the program's threads: compiles, loads and waits. */
#include "collectors/compilers/tables/compile.h"
#include "collectors/cuda/cupti/cuda_records.h"
#include "collectors/gpu/gpu.h"
#include "collectors/gpu/gpu_pauses.h"
#include "shim/record/names.h"

/* A JIT's time lies within the load that caused it, so the two are kept apart. */
#define JIT_COMPILER "cuda-jit"
#define LOAD_COMPILER "cuda-load"

#define NO_STREAM UINT32_MAX

static bool counts(uint64_t start, uint64_t end)
{
    if (!cuda_is_timed(start, end)) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "cuda", "gpu_waits gpu_idle compile*",
                            "waits, loads or compiles are left out, because CUPTI gave no time");
        return false;
    }
    return gpu_was_on(GPU_CUDA, cuda_time(start));
}

static void record_compile(const struct compile_request *request, uint64_t start, uint64_t end)
{
    if (counts(start, end)) {
        compile_record(request, COMPILE_UNREPORTED, cuda_time(start), cuda_time(end));
    }
}

void cuda_host_add_load(name_id function, bool failed, int64_t start, int64_t end)
{
    struct compile_request request = {.compiler = LOAD_COMPILER, .entry = names_text_of(function)};
    compile_record(&request, failed ? COMPILE_FAILED : COMPILE_OK, start, end);
}

/* `cachePath` is not read: the header does not say how long it lives. */
void cuda_host_add_jit(const CUpti_ActivityJit *record)
{
    struct compile_request request = {.compiler = JIT_COMPILER, .entry = "compile"};
    if (record->jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_CACHE_LOAD) {
        request.entry = "cache_load";
    } else if (record->jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_CACHE_STORE) {
        request.entry = "cache_store";
    }
    request.unit =
        record->jitEntryType == CUPTI_ACTIVITY_JIT_ENTRY_NVVM_IR_TO_PTX ? "NVVM IR" : "PTX";
    record_compile(&request, record->start, record->end);
}

void cuda_host_add_overhead(const CUpti_ActivityOverhead *record)
{
    struct compile_request request = {.compiler = LOAD_COMPILER};
    if (record->overheadKind == CUPTI_ACTIVITY_OVERHEAD_RUNTIME_TRIGGERED_MODULE_LOADING) {
        request.entry = "runtime_module_load";
    } else if (record->overheadKind == CUPTI_ACTIVITY_OVERHEAD_LAZY_FUNCTION_LOADING) {
        request.entry = "lazy_function_load";
    }
    if (request.entry) {
        record_compile(&request, record->start, record->end);
    }
    if (record->overheadKind == CUPTI_ACTIVITY_OVERHEAD_COMMAND_BUFFER_FULL &&
        cuda_library.version >= CUPTI_12_4) {
        free(((const CUpti_ActivityOverhead3 *)record)->overheadData);
    }
}

static const char *wait_name(CUpti_ActivitySynchronizationType type)
{
    switch (type) {
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE:
        return "event";
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT:
        return "stream_for_event";
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE:
        return "stream";
    case CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE:
        return "context";
    default:
        return "unknown";
    }
}

void cuda_host_add_wait(const CUpti_ActivitySynchronization *record)
{
    if (counts(record->start, record->end)) {
        gpu_wait_count(GPU_CUDA, wait_name(record->type),
                       record->streamId == NO_STREAM ? CELL_UNKNOWN : record->streamId,
                       (int64_t)(record->end - record->start));
    }
}
