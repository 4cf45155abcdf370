/* The layout of a recording: a header, then records end to end, in the machine's byte order.
 *
 * A record's size is written before the header's `used_bytes` covers it, and its type after it is
 * filled, so a reader can take the file at any instant. Nothing in it is a pointer. Any change to
 * these structures needs a new RECORDING_VERSION; new tables and columns do not, because a
 * recording carries its own declarations. */
#pragma once

#include "report/core/base/numbers.h"

#include <stdbool.h>
#include <stddef.h>

#define RECORDING_FILE_NAME "recording"
/* In a run's folder. Its size is the number of processes that the cap on folders left out. */
#define RUN_SKIPPED_FILE_NAME ".skipped"
#define RECORDING_MAGIC "PERFSHIM"
#define RECORDING_VERSION 1

enum recording_state {
    RECORDING_RUNNING = 1,
    RECORDING_EXITED = 2,
    RECORDING_EXECED = 3,
};

enum recording_flag {
    /* The process holds an flock on the file for as long as it lives. */
    RECORDING_LOCKED = 1,
    /* The process keeps some or all of its figures in memory, and the file lags until it ends. */
    RECORDING_LAGS = 2,
    /* A copy of a running process's state. */
    RECORDING_SNAPSHOT = 4,
    /* The library did not see the process end; the command filled in its parent's wait status. */
    RECORDING_ENDED_UNAWARE = 8,
};

struct recording_header {
    char magic[8];
    uint32_t version;
    uint32_t header_bytes;
    _Atomic uint64_t used_bytes;
    _Atomic uint32_t state;
    _Atomic uint32_t flags;
    /* The latest moment at which the rows are known to have been as they are; 0 if none is. */
    int64_t as_of_unix_ns;
    uint64_t reserved[3];
};

enum record_type {
    RECORD_UNFINISHED = 0, /* also padding */
    RECORD_TABLE = 1,
    RECORD_ROW = 2,
    RECORD_NAME = 3,
    RECORD_BUCKETS = 4,
};

#define RECORD_ALIGNMENT 8

struct record {
    uint32_t bytes; /* with this header; a multiple of RECORD_ALIGNMENT */
    _Atomic uint16_t type;
    uint16_t subtype; /* the store of a table or row; the kind of a name */
};

/* A row is a run of 8-byte cells: integers, doubles, name ids and distributions. */
typedef int64_t cell;

/* An integer that is not known. The same bits, read as a double, are a real that is not known. */
#define CELL_UNKNOWN INTEGER_UNKNOWN

/* Names are numbered from 1, and refer only to names with lower numbers. */
typedef uint32_t name_id;
#define NAME_NONE 0
#define NAME_MAX_ID (1U << 24)

enum name_kind {
    NAME_TEXT = 1,   /* any bytes */
    NAME_NODE = 2,   /* struct recorded_node */
    NAME_MODULE = 3, /* struct recorded_module */
};

struct recorded_name {
    name_id id;
    uint32_t length; /* of the bytes that follow */
};

/* Texts that the library puts in stacks, and that readers know. */
#define FRAME_GENERATED_CODE "(generated code)"
#define FRAME_NOT_SAMPLED "(not sampled)"
#define FRAME_PERFSHIM "(perfshim)"
/* Each joins a pool thread's stack to another's: where the thread that it works for is, or where
 * it was started. */
#define FRAME_POOL_THREAD "(inferred: pool thread)"
#define FRAME_STARTED_THREAD "(inferred: thread started here)"

/* One step of a stack or a timer path. */
struct recorded_node {
    name_id parent;
    name_id label; /* a text, or a module for a native frame */
    /* Of a native frame: inside the call, less the module's load bias. Of a Python frame: the id of
     * its file's whole path, which the first release left 0. */
    uint64_t address;
};

#define BUILD_ID_MAX_BYTES 31

struct recorded_module {
    uint8_t build_id_bytes;
    uint8_t build_id[BUILD_ID_MAX_BYTES];
    char path[]; /* NUL-terminated */
};

#define RECORDED_TABLE_PER_PROCESS 1
#define RECORDED_TABLE_HAS_HINTS 2
#define RECORDED_TABLE_ON_REQUEST 4

/* Followed by its columns, then by NUL-terminated strings: the table's name, description, order,
 * tree and keep, and each column's name, unit, description and formula. The table's hints, if it
 * has any, come last, where a reader that does not know of them ignores them. */
struct recorded_table {
    uint32_t row_bytes;
    uint32_t repeat;
    uint32_t column_count;
    uint32_t flags;
};

#define RECORDED_COLUMN_OPTIONAL 1
#define RECORDED_COLUMN_GREATEST 2

struct recorded_column {
    uint8_t role;
    uint8_t type;
    uint8_t hidden;
    uint8_t flags;
    uint32_t offset;
    uint32_t count;
    uint32_t stride;
};

/* Values from 0 to INT64_MAX fall in groups of 32 buckets. Group 0 holds 0 to 31, and each later
 * group one power of two, so values under 64 are exact and a bucket's middle is within 1.6%. */
#define BUCKET_BITS 5
#define BUCKETS_PER_GROUP (1 << BUCKET_BITS)
#define BUCKET_GROUPS (64 - BUCKET_BITS)

/* Integers throughout, so that merging in any order gives the same bits. All zeros is empty. */
struct moments {
    uint64_t count;
    uint64_t min;
    uint64_t max;
    wide_sum sum;
    wide_sum squares; /* may wrap */
};

struct distribution {
    struct moments moments;
    /* Where each group's 32 counts are, in units of RECORD_ALIGNMENT; 0 until first used. */
    uint32_t groups[BUCKET_GROUPS];
    /* 0 or EXACT_LIMIT. If it is set, the 32 counts of each exact group are followed by a count for
     * each of the group's values. The first release left it 0, and its reader ignores both. */
    uint32_t exact_limit;
};

/* The exact groups hold the values from 64 to 1,023. */
#define ALWAYS_EXACT_LIMIT 64
#define EXACT_LIMIT 1024
#define FIRST_EXACT_GROUP 2
#define EXACT_GROUPS 4

/* How many counts follow a group's buckets, which is also its least value if there are any. */
static inline size_t exact_counts_in(uint32_t exact_limit, unsigned group)
{
    bool has_any = exact_limit == EXACT_LIMIT && group - FIRST_EXACT_GROUP < EXACT_GROUPS;
    return has_any ? (size_t)ALWAYS_EXACT_LIMIT << (group - FIRST_EXACT_GROUP) : 0;
}

static inline unsigned bucket_group_of(uint64_t value)
{
    return (unsigned)(64 - BUCKET_BITS - __builtin_clzll(value | (BUCKETS_PER_GROUP - 1)));
}

/* The base-2 logarithm of the width of a group's buckets. */
static inline unsigned bucket_shift_of(unsigned group)
{
    return group - (group > 0);
}

static inline unsigned bucket_within_group(uint64_t value, unsigned group)
{
    return (unsigned)(value >> bucket_shift_of(group)) & (BUCKETS_PER_GROUP - 1);
}
