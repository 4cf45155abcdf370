/* The `gpu_waits` table. */
#include "collectors/gpu/gpu_device.h"
#include "shim/record/distribution.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

struct wait_row {
    cell api;
    cell kind;
    cell stream;
    struct distribution time;
};

static const struct column columns[] = {
    {"kind", "",
     "context, stream or event for the host's waits; stream_for_event for a stream's. "
     "In Vulkan the first three are a device, a queue, and a fence or semaphore.",
     KEY_NAME(struct wait_row, kind)},
    {"stream", "", "The stream's id or the queue's number, if the wait concerns one.",
     KEY_INTEGER(struct wait_row, stream)},
    {"api", "", "cuda or vulkan.", KEY_NAME(struct wait_row, api)},
    {"waits", "", "Synchronisations, and in CUDA queries that stand for one.",
     INTEGER_FORMULA("time.count")},
    TIME_STATS(struct wait_row, time, "Host time in them"),
};

static const struct table_declaration tables[] = {
    {"gpu_waits", "A row for each kind of synchronisation and stream, in CUDA and Vulkan.",
     COLUMNS(columns), .order = "-total_ns", .keep = "waits",
     .hints = GPU_HINTS "; words kind context stream event stream_for_event unknown"},
};

static struct row_store wait_store = {
    "gpu", ROWS_OF(struct wait_row, tables), .key_cells = 3, .max_rows = 1024, .overflow_keeps = 2,
};
REGISTER(row_store, wait_store);

void gpu_wait_count(enum gpu_api api, const char *kind, int64_t stream, int64_t ns)
{
    struct thread *thread = thread_enter();
    if (!thread) {
        return;
    }
    cell key[] = {gpu_api_name(api), names_string(NULL, kind), stream};
    struct wait_row *row = rows_find(thread, &wait_store, key);
    if (row) {
        distribution_add(&row->time, (uint64_t)ns);
    }
    thread_leave(thread);
}
