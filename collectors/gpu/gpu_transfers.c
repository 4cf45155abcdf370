/* The `gpu_transfers` table. */
#include "collectors/gpu/gpu_work.h"
#include "shim/base/memory.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

struct transfer_row {
    cell api;
    cell device;
    cell direction;
    cell bytes;
    cell max_bytes;
    cell unsized;
    cell rated_bytes;
    cell rated_ns;
    struct gpu_work_stats stats;
};

static const struct column columns[] = {
    GPU_DEVICE_KEYS(struct transfer_row),
    {"direction", "",
     "host_to_device, device_to_host, device_to_device, host_to_host, peer_to_peer, fill, map, "
     "unmap, migrate or unknown.",
     KEY_NAME(struct transfer_row, direction)},
    {"transfers", "", "Transfers enqueued.", SUM_OF(struct transfer_row, stats.commands)},
    {"bytes", "bytes", "Their size.", SUM_OF(struct transfer_row, bytes), .optional = true},
    GPU_WORK_COLUMNS(struct transfer_row, "transfers"),
    {"rated_bytes", "bytes", "The size of those with a size and a time.",
     SUM_OF(struct transfer_row, rated_bytes), .hidden = true},
    {"rated_ns", "ns", "Their time.", SUM_OF(struct transfer_row, rated_ns), .hidden = true},
    {"gb_per_s", "GB/s", "Bytes over device time.", REAL_FORMULA("rated_bytes/rated_ns")},
    {"max_bytes", "bytes", "The largest.", MAX_OF(struct transfer_row, max_bytes)},
    {"unsized", "", "How many had no known size.", SUM_OF(struct transfer_row, unsized)},
};

static const struct table_declaration tables[] = {
    {"gpu_transfers", "A row for each direction of transfer on each device.", COLUMNS(columns),
     .order = "-total_ns,-bytes", .keep = "transfers",
     .hints = GPU_HINTS "; rank 65; limit sum(bytes) 64KiB; "
                        "words direction host_to_device device_to_host device_to_device "
                        "host_to_host peer_to_peer fill map unmap migrate unknown"},
};

static struct row_store transfer_store = {
    "gpu",
    ROWS_OF(struct transfer_row, tables),
    .key_cells = 3,
    .max_rows = 1024,
};
REGISTER(row_store, transfer_store);

static const char *const direction_names[GPU_DIRECTIONS] = {
    [GPU_HOST_TO_DEVICE] = "host_to_device",
    [GPU_DEVICE_TO_HOST] = "device_to_host",
    [GPU_DEVICE_TO_DEVICE] = "device_to_device",
    [GPU_HOST_TO_HOST] = "host_to_host",
    [GPU_PEER_TO_PEER] = "peer_to_peer",
    [GPU_FILL] = "fill",
    [GPU_MAP] = "map",
    [GPU_UNMAP] = "unmap",
    [GPU_MIGRATE] = "migrate",
    [GPU_UNKNOWN_DIRECTION] = "unknown",
};

COLD static struct gpu_work *make_work(const struct gpu_device *device,
                                       enum gpu_direction direction)
{
    name_id name = names_string(NULL, direction_names[direction]);
    struct transfer_row *row =
        rows_find_shared(&transfer_store, (cell[]){device->api_name, device->name, name});
    struct gpu_work *work = row ? memory_take(sizeof *work) : NULL;
    if (work) {
        *work = (struct gpu_work){{.kernel = name}, NULL, &row->stats, row, .grid = NAME_NONE};
    }
    return work;
}

struct gpu_work *gpu_transfers_count(struct gpu_device *device, enum gpu_direction direction,
                                     int64_t bytes, int64_t count)
{
    ASSERT(lock_is_held(&device->lock) && direction < GPU_DIRECTIONS);
    struct gpu_work **work = &device->state.transfers[direction];
    if (UNLIKELY(!*work)) {
        *work = make_work(device, direction);
        if (!*work) {
            return NULL;
        }
    }
    struct transfer_row *row = (*work)->row;
    row->stats.commands += count;
    if (bytes == CELL_UNKNOWN) {
        row->unsized += count;
    } else {
        cell_add(&row->bytes, bytes * count);
        cell_raise(&row->max_bytes, bytes);
    }
    return *work;
}

void gpu_transfers_time(const struct gpu_work *work, int64_t bytes, int64_t ns)
{
    struct transfer_row *row = work->row;
    if (bytes != CELL_UNKNOWN) {
        cell_add(&row->rated_bytes, bytes);
        cell_add(&row->rated_ns, ns);
    }
}
