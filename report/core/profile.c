#include "report/core/profile.h"

#include "report/core/base/assertion.h"
#include "report/core/recorded_rows.h"

#include <string.h>
#include <time.h>

#define DROPS_PER_READING 16

static const char DAMAGED[] = "the recording is damaged, so figures may be missing";
static const char CUT_SHORT[] = "the recording is cut short, so figures may be missing";
static const char LAGS[] = "the process kept its figures in memory and has not written them";
static const char NO_MEMORY[] = "there is not enough memory to read the recording";

struct reading {
    struct profile *profile;
    const struct profile_input *input;
    struct row_source source;
    name_id highest_name;
    size_t name_count;
    /* One for each declaration of a table that is read. */
    struct layout {
        const struct table_declaration *declaration;
        size_t row_bytes;
        size_t table;
        uint16_t store;
    } layouts[PROFILE_MAX_TABLES];
    size_t layout_count;
};

const char *profile_check_header(const void *bytes, size_t size)
{
    const struct recording_header *header = bytes;
    if (size < sizeof *header) {
        return "the recording is cut short inside its header";
    }
    if (memcmp(header->magic, RECORDING_MAGIC, sizeof header->magic) != 0) {
        return "this is not a perfshim recording";
    }
    if (header->version > RECORDING_VERSION) {
        return "the recording was made by a newer perfshim; upgrade to read it";
    }
    if (header->version == 0 || header->header_bytes != sizeof *header ||
        header->used_bytes < sizeof *header) {
        return "the recording's header is damaged";
    }
    return NULL;
}

static void note_problem(struct reading *reading, const char *problem)
{
    if (!reading->profile->problem) {
        reading->profile->problem = problem;
    }
}

static const char *ending_of(const struct recording_header *header, bool writer_is_alive)
{
    if (header->state == RECORDING_EXITED) {
        return "exit";
    }
    if (header->state == RECORDING_EXECED) {
        return "exec";
    }
    if (writer_is_alive || (header->flags & RECORDING_SNAPSHOT)) {
        return "running";
    }
    return header->flags & RECORDING_LOCKED ? "died" : "";
}

static void drop_mapped_pages(const struct reading *reading)
{
    if (reading->input->is_mapped) {
        arena_drop_pages(reading->source.recording + sizeof(struct recording_header),
                         reading->source.recording_bytes - sizeof(struct recording_header));
    }
}

static void merge_row(struct reading *reading, const struct record *record);

static void each_record(struct reading *reading,
                        void (*visit)(struct reading *, const struct record *))
{
    size_t end = reading->source.recording_bytes;
    size_t offset = sizeof(struct recording_header);
    size_t next_drop = 0;
    ASSERT(offset <= end && end <= reading->input->size);
    while (end - offset >= sizeof(struct record)) {
        /* Only rows take much memory. They refer to names anywhere, so all pages are dropped. */
        if (visit == merge_row && offset >= next_drop) {
            drop_mapped_pages(reading);
            next_drop = offset + end / DROPS_PER_READING;
        }
        const struct record *record = (const struct record *)(reading->source.recording + offset);
        if (record->bytes < sizeof *record || record->bytes % RECORD_ALIGNMENT != 0 ||
            record->bytes > end - offset) {
            break;
        }
        visit(reading, record);
        offset += record->bytes;
    }
    if (offset != end) {
        note_problem(reading, DAMAGED);
    }
}

static int64_t time_of_reading(const struct recording_header *header, bool writer_is_alive)
{
    struct timespec now;
    bool is_live = writer_is_alive && header->state == RECORDING_RUNNING &&
                   !(header->flags & RECORDING_SNAPSHOT);
    if (is_live && clock_gettime(CLOCK_REALTIME, &now) == 0) {
        return now.tv_sec * 1000000000LL + now.tv_nsec;
    }
    return header->as_of_unix_ns;
}

static bool have_same_columns(const struct table_declaration *one,
                              const struct table_declaration *other)
{
    bool same = one->column_count == other->column_count;
    for (size_t i = 0; same && i < one->column_count; i++) {
        const struct column *left = &one->columns[i];
        const struct column *right = &other->columns[i];
        same = left->role == right->role && left->type == right->type &&
               strcmp(left->name, right->name) == 0;
    }
    return same;
}

static size_t position_of_table(const struct profile *profile, const char *name)
{
    size_t position = 0;
    while (position < profile->table_count &&
           strcmp(profile->tables[position]->declaration->name, name) != 0) {
        position++;
    }
    return position;
}

static void declare_table(struct reading *reading, const struct record *record)
{
    struct profile *profile = reading->profile;
    const struct profile_input *input = reading->input;
    size_t row_bytes = 0;
    const struct table_declaration *declaration =
        declaration_cache_decode(input->cache ? &input->cache->declarations : NULL, record + 1,
                                 record->bytes - sizeof *record, input->arena, &row_bytes);
    size_t table = declaration ? position_of_table(profile, declaration->name) : 0;
    if (!declaration || reading->layout_count == PROFILE_MAX_TABLES ||
        (table < profile->table_count &&
         !have_same_columns(profile->tables[table]->declaration, declaration))) {
        note_problem(reading, DAMAGED);
        return;
    }
    if (input->declared) {
        input->declared(declaration, input->context);
    }
    if (input->wants_table ? !input->wants_table(declaration->name, input->context)
                           : declaration->on_request) {
        return;
    }
    if (table == profile->table_count) {
        profile->tables[table] = table_create(declaration, input->arena, input->names);
        profile->table_count += profile->tables[table] != NULL;
    }
    if (table < profile->table_count) {
        reading->layouts[reading->layout_count++] =
            (struct layout){declaration, row_bytes, table, record->subtype};
    }
}

static void scan_record(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_TABLE) {
        declare_table(reading, record);
    } else if (record->type == RECORD_NAME) {
        name_id id = recorded_names_id_of(record);
        reading->name_count++;
        if (id == NAME_NONE) {
            note_problem(reading, DAMAGED);
        } else if (id > reading->highest_name) {
            reading->highest_name = id;
        }
    } else if (record->type > RECORD_BUCKETS) {
        note_problem(reading, DAMAGED);
    }
}

static void index_name(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_NAME) {
        recorded_names_add(&reading->source.names, record);
    }
}

/* By record and not by id, since a forked child records a few of very many ids. */
static void announce_frame(struct reading *reading, const struct record *record)
{
    if (record->type == RECORD_NAME) {
        recorded_names_announce_frame(&reading->source.names, record);
    }
}

static void merge_row(struct reading *reading, const struct record *record)
{
    struct profile *profile = reading->profile;
    for (size_t i = 0; record->type == RECORD_ROW && i < reading->layout_count; i++) {
        const struct layout *layout = &reading->layouts[i];
        if (layout->store != record->subtype) {
            continue;
        }
        if (layout->row_bytes > record->bytes - sizeof *record) {
            note_problem(reading, DAMAGED);
            continue;
        }
        const char *row = (const char *)(record + 1);
        if (profile->first_row_offsets[layout->table] == 0) {
            profile->first_row_offsets[layout->table] = (size_t)(row - reading->source.recording);
        }
        recorded_rows_add(&reading->source, layout->declaration, row,
                          profile->tables[layout->table]);
    }
}

static void read_tables(struct reading *reading)
{
    each_record(reading, scan_record);
    if (!recorded_names_reserve(&reading->source.names, reading->highest_name,
                                reading->name_count)) {
        return;
    }
    each_record(reading, index_name);
    if (reading->input->namer && reading->input->namer->expect) {
        each_record(reading, announce_frame);
    }
    each_record(reading, merge_row);
    drop_mapped_pages(reading);
}

bool profile_read(struct profile *profile, const struct profile_input *input)
{
    *profile =
        (struct profile){.ended = "", .problem = profile_check_header(input->bytes, input->size)};
    if (profile->problem) {
        return false;
    }
    const struct recording_header *header = input->bytes;
    struct arena own_scratch = {0};
    struct arena *scratch = input->cache ? &input->cache->scratch : &own_scratch;
    struct reading reading = {.profile = profile, .input = input};
    reading.source = (struct row_source){
        .recording = input->bytes,
        .recording_bytes = header->used_bytes < input->size ? header->used_bytes : input->size,
        .names = {.scratch = scratch, .pool = input->names, .namer = input->namer},
        .unread_columns = input->unread_columns,
        .now_unix_ns = time_of_reading(header, input->writer_is_alive),
    };
    profile->as_of_unix_ns = reading.source.now_unix_ns;
    profile->ended = ending_of(header, input->writer_is_alive);
    profile->ended_unaware = header->flags & RECORDING_ENDED_UNAWARE;
    if (*profile->ended) {
        reading.source.ending = name_pool_string(input->names, profile->ended);
    }
    if (header->flags & RECORDING_LAGS) {
        note_problem(&reading, LAGS);
    }
    if (header->used_bytes > input->size) {
        note_problem(&reading, CUT_SHORT);
    }
    read_tables(&reading);
    bool failed = scratch->failed;
    (input->cache ? arena_reset : arena_release)(scratch);
    for (size_t i = 0; !failed && i < profile->table_count; i++) {
        table_finish(profile->tables[i]);
    }
    failed = failed || input->arena->failed || input->names->arena.failed;
    if (failed) {
        profile->table_count = 0;
        profile->problem = NO_MEMORY;
    }
    return !failed;
}

void profile_cache_release(struct profile_cache *cache)
{
    declaration_cache_release(&cache->declarations);
    arena_release(&cache->scratch);
}

struct table *profile_table(const struct profile *profile, const char *name)
{
    size_t position = position_of_table(profile, name);
    return position < profile->table_count ? profile->tables[position] : NULL;
}
