/* Folds CUPTI's activity records into the tables. Records come from any thread and in any order,
 * and CUPTI is never called under a lock. */
#pragma once

#include "collectors/cuda/cupti/cuda_library.h"
#include "report/core/format.h"

void cuda_records_fold(const CUpti_Activity *record);

/* Works out what depends on the order of records, up to a time before which all have arrived. */
void cuda_records_settle(int64_t time);

/* cuda_kernel_names.c. The demangled name, found by the text: CUPTI reuses the addresses. */
name_id cuda_kernel_name(const char *mangled);

/* cuda_memory.c */
void cuda_memory_fold(const CUpti_ActivityMemory3 *record);
void cuda_memory_fold_pool(const CUpti_ActivityMemoryPool2 *record);
void cuda_memory_settle(int64_t time);

/* cuda_events.c */
void cuda_events_fold_load(name_id function, bool failed, int64_t start, int64_t end);
void cuda_events_fold_jit(const CUpti_ActivityJit *record);
void cuda_events_fold_overhead(const CUpti_ActivityOverhead *record);
void cuda_events_fold_wait(const CUpti_ActivitySynchronization *record);
void cuda_events_fold_unified(const CUpti_ActivityUnifiedMemoryCounter2 *record);
/* Once the driver has started. If it is refused, the first managed allocation gets a warning. */
void cuda_events_enable_unified_memory(void);
void cuda_events_note_managed_memory(void);
