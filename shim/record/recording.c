#include "shim/record/recording.h"

#include "report/core/base/numbers.h"
#include "shim/base/clock.h"
#include "shim/base/lock.h"
#include "shim/base/loss.h"
#include "shim/base/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CACHE_LINE_BYTES 64
#define LARGEST_RESERVATION ((uint64_t)64 << 10)

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static uint64_t cap_bytes;

uintptr_t recording_segment_bases[RECORDING_SEGMENTS];

static struct recording {
    struct lock lock;
    struct recording_header *header;
    unsigned segment_count;
    uint64_t used;
    uint64_t reserved;   /* the file has disk space up to here */
    uint64_t file_bytes; /* its length, most of it a hole */
    bool in_file;
    bool trimmed;
} recording;

static uint64_t segment_start(unsigned segment)
{
    return ((1ULL << segment) - 1) << RECORDING_FIRST_SEGMENT_SHIFT;
}

static uint64_t segment_bytes(unsigned segment)
{
    return 1ULL << (segment + RECORDING_FIRST_SEGMENT_SHIFT);
}

static uint64_t round_up(uint64_t value, uint64_t step)
{
    return (value + step - 1) & ~(step - 1);
}

static uint64_t page_bytes(void)
{
    return (uint64_t)getpagesize();
}

/* How much of [offset, end) lies in the segment of `offset`. */
static uint64_t piece_at(uint64_t offset, uint64_t end)
{
    return smaller(end, segment_start(recording_segment_of(offset) + 1)) - offset;
}

/* From here on the recording grows in memory: storing to a page with no disk space is SIGBUS. */
static bool leave_file(void)
{
    uint64_t end = segment_start(recording.segment_count);
    for (uint64_t offset = recording.reserved; offset < end; offset += piece_at(offset, end)) {
        if (!memory_map_over(recording_address(offset), piece_at(offset, end))) {
            return false;
        }
    }
    recording.in_file = false;
    if (!recording.trimmed) {
        recording_set_flag(RECORDING_LAGS);
    }
    return true;
}

/* mremap of zero bytes maps more of the same file with no descriptor, which still works after
 * chroot or setuid. It has to start from a page that is mapped already. */
static char *map_more_of_file(unsigned segment)
{
    uint64_t page = page_bytes();
    char *pages = (char *)syscall(SYS_mremap, recording_address(segment_start(segment) - page), 0L,
                                  page + segment_bytes(segment), (long)MREMAP_MAYMOVE);
    if (pages == MAP_FAILED) {
        return NULL;
    }
    memory_unmap(pages, page);
    return pages + page;
}

static bool add_segment(void)
{
    unsigned segment = recording.segment_count;
    char *pages = recording.in_file ? map_more_of_file(segment) : NULL;
    if (!pages) {
        pages = memory_map(segment_bytes(segment));
        if (pages && recording.in_file && !leave_file()) {
            memory_unmap(pages, segment_bytes(segment));
            return false;
        }
    }
    if (pages) {
        recording_segment_bases[segment] = (uintptr_t)pages - segment_start(segment);
        recording.segment_count++;
    }
    return pages != NULL;
}

/* Gives pages their disk space. A full disk is EFAULT here, where a store would raise SIGBUS.
 * Linux before 5.14 lacks the advice, so there the kernel is made to add 0 to a word of each page.
 */
static bool populate(char *pages, uint64_t bytes)
{
    if (madvise(pages, bytes, MADV_POPULATE_WRITE) == 0) {
        return true;
    }
    bool is_going = errno == EINVAL;
    for (char *page = pages; is_going && page < pages + bytes; page += page_bytes()) {
        is_going = syscall(SYS_futex, page, (long)FUTEX_WAKE_OP_PRIVATE, 0L, 0L, page,
                           (long)FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
    }
    return is_going;
}

static bool reserve_file_space(uint64_t end)
{
    uint64_t step = smaller(end / 8, LARGEST_RESERVATION);
    uint64_t goal =
        smaller(round_up(end + step, page_bytes()), segment_start(recording.segment_count));
    goal = smaller(goal, recording.file_bytes);
    while (recording.reserved < goal) {
        uint64_t bytes = piece_at(recording.reserved, goal);
        if (!populate(recording_address(recording.reserved), bytes)) {
            break;
        }
        recording.reserved += bytes;
    }
    return recording.reserved >= end;
}

static bool make_writable(uint64_t end)
{
    if (end > cap_bytes) {
        return false;
    }
    while (end > segment_start(recording.segment_count)) {
        if (!add_segment()) {
            return false;
        }
    }
    return !recording.in_file || end <= recording.reserved || reserve_file_space(end) ||
           leave_file();
}

static void add_record(uint64_t bytes)
{
    ASSERT(bytes % RECORD_ALIGNMENT == 0 &&
           piece_at(recording.used, recording.used + bytes) == bytes);
    struct record *record = recording_address(recording.used);
    record->bytes = (uint32_t)bytes;
    recording.used += bytes;
    if (!recording.trimmed) {
        atomic_store_explicit(&recording.header->used_bytes, recording.used, memory_order_release);
    }
}

static uint64_t append_locked(uint64_t payload_bytes, uint64_t alignment)
{
    uint64_t bytes = round_up(sizeof(struct record) + payload_bytes, alignment);
    uint64_t start = round_up(recording.used, alignment);
    while (piece_at(start, start + bytes) < bytes) {
        start += piece_at(start, start + bytes);
    }
    if (payload_bytes > INT32_MAX || !make_writable(start + bytes)) {
        return 0;
    }
    while (recording.used < start) {
        add_record(piece_at(recording.used, start));
    }
    add_record(bytes);
    return start + sizeof(struct record);
}

uint64_t recording_append(size_t payload_bytes, enum record_placement placement)
{
    uint64_t offset = 0;
    if (recording.header && lock_take(&recording.lock, LOCK_RECORDING)) {
        int saved_errno = errno;
        offset = append_locked(payload_bytes,
                               placement == RECORD_PACKED ? RECORD_ALIGNMENT : CACHE_LINE_BYTES);
        errno = saved_errno;
        lock_release(&recording.lock);
    }
    if (offset == 0) {
        loss_count(LOSS_NO_ROOM);
    }
    return offset;
}

void recording_publish(void *payload, enum record_type type, unsigned subtype)
{
    struct record *record = (struct record *)payload - 1;
    record->subtype = (uint16_t)subtype;
    atomic_store_explicit(&record->type, (uint16_t)type, memory_order_release);
}

void recording_set_cap(uint64_t bytes)
{
    cap_bytes = bytes;
}

bool recording_begin(void)
{
    for (unsigned segment = 0; segment < recording.segment_count; segment++) {
        memory_map_over(recording_address(segment_start(segment)), segment_bytes(segment));
    }
    recording = (struct recording){.used = sizeof *recording.header};
    if (!add_segment()) {
        return false;
    }
    struct recording_header *header = recording_address(0);
    memcpy(header->magic, RECORDING_MAGIC, sizeof header->magic);
    header->version = RECORDING_VERSION;
    header->header_bytes = sizeof *header;
    header->used_bytes = recording.used;
    header->state = RECORDING_RUNNING;
    recording.header = header;
    return true;
}

/* Growing a file past RLIMIT_FSIZE raises SIGXFSZ, so the file is sized once, within the limit. */
static uint64_t largest_file_bytes(void)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    uint64_t cap = round_up(cap_bytes, page_bytes());
    return (limit.rlim_cur < cap ? limit.rlim_cur : cap) & ~(page_bytes() - 1);
}

/* The file is mapped elsewhere and filled first, so that a failure leaves memory as it was. */
static int move_locked(int descriptor)
{
    uint64_t mapped = segment_start(recording.segment_count);
    uint64_t filled = round_up(recording.used, page_bytes());
    recording.file_bytes = largest_file_bytes();
    if (filled > recording.file_bytes) {
        return EFBIG;
    }
    if (ftruncate(descriptor, (off_t)recording.file_bytes) != 0) {
        return errno;
    }
    char *file = (char *)syscall(SYS_mmap, NULL, mapped, (long)(PROT_READ | PROT_WRITE),
                                 (long)MAP_SHARED, (long)descriptor, 0L);
    if (file == MAP_FAILED) {
        return errno;
    }
    madvise(file, mapped, MADV_RANDOM);
    int error = populate(file, filled) ? 0 : errno;
    for (uint64_t offset = 0; !error && offset < filled; offset += piece_at(offset, filled)) {
        memcpy(file + offset, recording_address(offset), piece_at(offset, filled));
    }
    uint64_t moved = 0;
    for (; !error && moved < mapped; moved += piece_at(moved, mapped)) {
        uint64_t bytes = piece_at(moved, mapped);
        if (syscall(SYS_mremap, file + moved, bytes, bytes, (long)(MREMAP_MAYMOVE | MREMAP_FIXED),
                    recording_address(moved)) == -1) {
            error = errno;
            break;
        }
    }
    if (moved < mapped) {
        memory_unmap(file + moved, mapped - moved);
    }
    recording.reserved = filled;
    recording.in_file = !error;
    return error == EFAULT ? ENOSPC : error;
}

int recording_move_to_file(int descriptor)
{
    if (!lock_take(&recording.lock, LOCK_RECORDING)) {
        return EBUSY;
    }
    int error = move_locked(descriptor);
    lock_release(&recording.lock);
    return error;
}

bool recording_is_in_file(void)
{
    return recording.in_file;
}

void recording_set_state(enum recording_state state)
{
    atomic_store(&recording.header->state, state);
}

void recording_note_time(void)
{
    recording.header->as_of_unix_ns = clock_read(CLOCK_REALTIME);
}

void recording_set_flag(enum recording_flag flag)
{
    atomic_fetch_or(&recording.header->flags, flag);
}

void recording_trim(int descriptor)
{
    if (!lock_take(&recording.lock, LOCK_RECORDING)) {
        return;
    }
    uint64_t kept = round_up(recording.used, page_bytes());
    if (recording.in_file && !recording.trimmed && ftruncate(descriptor, (off_t)kept) == 0) {
        recording.trimmed = true;
        recording.reserved = kept;
        recording.file_bytes = kept;
    }
    lock_release(&recording.lock);
}

void recording_untrim(int descriptor)
{
    if (!recording.trimmed || !lock_take(&recording.lock, LOCK_RECORDING)) {
        return;
    }
    recording.trimmed = false;
    atomic_store(&recording.header->used_bytes, recording.used);
    uint64_t bytes = largest_file_bytes();
    if (!recording.in_file) {
        recording_set_flag(RECORDING_LAGS);
    } else if (bytes > recording.file_bytes && ftruncate(descriptor, (off_t)bytes) == 0) {
        recording.file_bytes = bytes;
    }
    lock_release(&recording.lock);
}

void recording_drop_pages(void)
{
    uint64_t end = recording.header->used_bytes;
    for (uint64_t offset = 0; offset < end; offset += piece_at(offset, end)) {
        arena_drop_pages(recording_address(offset), piece_at(offset, end));
    }
}

struct recording_header *recording_copy(struct arena *arena)
{
    uint64_t used = atomic_load(&recording.header->used_bytes);
    struct recording_header *copy = arena_take(arena, used);
    if (!copy) {
        return NULL;
    }
    /* Each type is read before its record, which another thread may be filling. */
    for (uint64_t offset = sizeof *copy; offset < used;) {
        const struct record *record = recording_address(offset);
        struct record *copied = (struct record *)((char *)copy + offset);
        uint16_t type = atomic_load_explicit(&record->type, memory_order_acquire);
        if (record->bytes < sizeof *record || record->bytes > piece_at(offset, used)) {
            break;
        }
        memcpy(copied, record, type == RECORD_UNFINISHED ? sizeof *record : record->bytes);
        copied->type = type;
        offset += record->bytes;
    }
    memcpy(copy, recording.header, sizeof *copy);
    copy->used_bytes = used;
    return copy;
}
