/* Folds CUPTI's activity records into the tables. Records come from any thread and in any order,
 * and CUPTI is never called under a lock. */
#pragma once

#include "collectors/cuda/cupti/cuda_library.h"
#include "report/core/format.h"

void cuda_records_fold(const CUpti_Activity *record);

/* Works out what depends on the order of records, up to a time before which all have arrived. */
void cuda_records_settle(int64_t time);

/* After the last flush: warns if kernels were launched and CUPTI reported none. */
void cuda_records_check_kernels(void);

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

/* cuda_paging.c. The first two run as an allocation of managed memory begins and ends. */
void cuda_paging_expect(void);
void cuda_paging_start(void);
void cuda_paging_note_managed_memory(void);
void cuda_paging_fold(const CUpti_ActivityUnifiedMemoryCounter2 *record);
