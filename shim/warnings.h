/* The `warnings` table: whatever was dropped, capped or turned off. Nothing here prints. Every
 * function keeps errno and can be called from any thread. Formats take no floating point. */
#pragma once

#include "report/core/format.h"
#include "shim/compiler.h"

/* Counts one occurrence of this message. A process keeps 256 distinct messages, so keep counts
 * and addresses out of them. */
COLD PRINTF_LIKE(2) void warning_add(const char *collector, const char *format, ...);

/* A static one remembers a warning's row, so that the message is formatted only once. */
struct warning {
    _Atomic cell *count;
    _Atomic uint32_t generation;
};

/* Counts `times` occurrences of the message that `warning` was first given. */
PRINTF_LIKE(4)
void warning_repeat(struct warning *warning, int64_t times, const char *collector,
                    const char *format, ...);

/* Sets aside the row that counts what a full recording drops. Called once for each recording. */
void warnings_prepare(void);

/* A count of this thread's own, which it may raise and lower with plain stores: the warning shows
 * only if it is not 0 when the process ends, however that happens. `thread` comes from
 * thread_enter. NULL if the loss has been counted. */
struct thread;
COLD cell *warning_gauge(struct thread *thread, const char *collector, const char *message);
