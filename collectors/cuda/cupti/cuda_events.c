/* The records that are neither commands nor allocations: compiles, loads, waits and paging. */
#include "collectors/compilers/compile.h"
#include "collectors/cuda/cuda_collector.h"
#include "collectors/cuda/cuda_tables.h"
#include "collectors/cuda/cupti/cuda_devices.h"
#include "collectors/cuda/cupti/cuda_records.h"
#include "shim/distribution.h"
#include "shim/names.h"

#include <stdlib.h>

/* A JIT's time lies within the load that caused it, so the two are kept apart. */
#define JIT_COMPILER "cuda-jit"
#define LOAD_COMPILER "cuda-load"

#define NO_STREAM UINT32_MAX

static const CUpti_ActivityUnifiedMemoryCounterKind unified_kinds[] = {
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT,
    CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT,
};

static _Atomic CUptiResult unified_refusal;

static bool counts(uint64_t start, uint64_t end)
{
    if (!cuda_is_timed(start, end)) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "cuda", "gpu_waits gpu_idle compile*",
                            "waits, loads or compiles are left out, because CUPTI gave no time");
        return false;
    }
    return cuda_was_on(cuda_time(start));
}

static void record_compile(const struct compile_request *request, uint64_t start, uint64_t end)
{
    if (counts(start, end)) {
        compile_record(request, COMPILE_UNREPORTED, cuda_time(start), cuda_time(end));
    }
}

void cuda_events_fold_load(name_id function, bool failed, int64_t start, int64_t end)
{
    struct compile_request request = {.compiler = LOAD_COMPILER, .entry = names_text_of(function)};
    compile_record(&request, failed ? COMPILE_FAILED : COMPILE_OK, start, end);
}

/* `cachePath` is not read: the header does not say how long it lives. */
void cuda_events_fold_jit(const CUpti_ActivityJit *record)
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

void cuda_events_fold_overhead(const CUpti_ActivityOverhead *record)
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
    if (cuda_library.version >= CUPTI_12_6) {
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

void cuda_events_fold_wait(const CUpti_ActivitySynchronization *record)
{
    if (!counts(record->start, record->end)) {
        return;
    }
    cell key[] = {names_string(NULL, wait_name(record->type)),
                  record->streamId == NO_STREAM ? CELL_UNKNOWN : record->streamId};
    struct thread *thread = thread_enter();
    if (thread) {
        struct cuda_wait_row *row = rows_find(thread, &cuda_wait_store, key);
        if (row) {
            distribution_add(&row->time, record->end - record->start);
        }
        thread_leave(thread);
    }
}

/* A record's `value` means something else for each kind. */
struct paging {
    const char *event;
    name_id device;
    int64_t events;
    int64_t bytes;
    bool has_duration;
};

static struct paging paging_of(const CUpti_ActivityUnifiedMemoryCounter2 *record)
{
    int64_t value = (int64_t)record->value;
    switch (record->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        return (struct paging){"host_to_device", cuda_device_name(record->dstId), 1, value, true};
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        return (struct paging){"device_to_host", cuda_device_name(record->srcId), 1, value, true};
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        return (struct paging){"device_to_device", cuda_device_name(record->dstId), 1, value, true};
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        return (struct paging){"gpu_fault", cuda_device_name(record->srcId), value, CELL_UNKNOWN,
                               true};
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
        return (struct paging){"cpu_fault", NAME_NONE, 1, CELL_UNKNOWN, false};
    default:
        return (struct paging){0};
    }
}

void cuda_events_fold_unified(const CUpti_ActivityUnifiedMemoryCounter2 *record)
{
    struct paging paging = paging_of(record);
    bool wanted =
        paging.event && cuda_was_on(record->start ? cuda_time(record->start) : clock_now());
    struct thread *thread = wanted ? thread_enter() : NULL;
    if (!thread) {
        return;
    }
    struct cuda_unified_row *row = rows_find(
        thread, &cuda_unified_store, (cell[]){paging.device, names_string(NULL, paging.event)});
    if (row) {
        row->events += paging.events;
        if (paging.bytes != CELL_UNKNOWN) {
            cell_add(&row->bytes, paging.bytes);
        }
        if (paging.has_duration && cuda_is_timed(record->start, record->end)) {
            cell_add(&row->total_ns, (int64_t)(record->end - record->start));
        }
    }
    thread_leave(thread);
}

void cuda_events_enable_unified_memory(void)
{
    CUpti_ActivityUnifiedMemoryCounterConfig configs[COUNT_OF(unified_kinds)];
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        configs[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, unified_kinds[i],
            .enable = 1};
    }
    CUptiResult result =
        cuda_library.cuptiActivityConfigureUnifiedMemoryCounter(configs, COUNT_OF(configs));
    if (result == CUPTI_SUCCESS) {
        result = cuda_library.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    }
    unified_refusal = result;
}

void cuda_events_note_managed_memory(void)
{
    CUptiResult result = atomic_exchange(&unified_refusal, CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS) {
        warning_add_loss("cuda", "gpu_unified_memory",
                         "migrations and faults of managed memory are not recorded, because "
                         "CUPTI answered %s",
                         cuda_result_name(result));
    }
}
