/* The `trace`, `timeline` and `steps` tables as a Chrome trace, for Perfetto. */
#include "report/builds/steps.h"
#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/cli/screen.h"
#include "report/formats/export.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

/* Above any id that Linux gives out. */
#define FIRST_INVENTED_ID (1 << 23)

/* Far enough inside int64_t that a start and a duration can be added. */
#define LATEST_NS 0x1p61L

#define NS_PER_MICROSECOND 1000.0

/* Fifteen digits keep every nanosecond of the first eleven days. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

#define MAX_SUBTRACKS 32

static const char *const counter_columns[] = {"heap_bytes", "rss_bytes", "mapped_bytes",
                                              "gpu_memory_bytes", "gpu_utilization_percent"};

/* A thread or a GPU queue. Slices with one tid must nest, so events that overlap are spread over
 * subtracks, each with a tid of its own. */
struct track {
    char *name;
    GArray *open_ends[MAX_SUBTRACKS]; /* of the slices open on each, outermost first */
    int64_t tids[MAX_SUBTRACKS];
    int named_count;
};

struct position {
    int64_t tid;
    int64_t start_ns; /* from the start of the process */
};

struct linked_position {
    int64_t link;
    struct position position;
};

struct trace_export {
    FILE *file;
    bool has_events;
    int64_t last_event_id;
    int64_t run_start_unix_ns;
    int64_t next_invented_id;
    GHashTable *pids_used;
    bool has_slices;
    /* Of the current process. */
    int64_t pid;
    int64_t process_start_ns; /* from the start of the run */
    const struct table *threads;
    GHashTable *tracks; /* by thread id or queue name, as text */
    GHashTable *calls;  /* struct linked_position, by its link */
    GArray *commands;   /* struct linked_position */
};

/* Adds the members that every event has, writes it and frees it. */
static void emit(struct trace_export *export, const char *phase, struct position position,
                 json_t *event)
{
    double start =
        ((double)export->process_start_ns + (double)position.start_ns) / NS_PER_MICROSECOND;
    json_object_update_new(event,
                           json_pack("{ss sI sI sf}", "ph", phase, "pid", (json_int_t) export->pid,
                                     "tid", (json_int_t)position.tid, "ts", start));
    (void)fputs(export->has_events ? ",\n" : "\n", export->file);
    json_dumpf(event, export->file, DUMP_FLAGS);
    json_decref(event);
    export->has_events = true;
}

static void emit_name(struct trace_export *export, const char *what, int64_t tid, const char *name)
{
    emit(export, "M", (struct position){tid, 0},
         json_pack("{ss s{ss}}", "name", what, "args", "name", name));
}

/* An arrow between the slices that start at two positions. */
static void emit_flow(struct trace_export *export, struct position from, struct position to)
{
    json_int_t id = ++export->last_event_id;
    emit(export, "s", from, json_pack("{ss ss sI}", "name", "launch", "cat", "launch", "id", id));
    emit(export, "f", to,
         json_pack("{ss ss sI ss}", "name", "launch", "cat", "launch", "id", id, "bp", "e"));
}

static int64_t whole_number(const struct table *table, const struct row *row, const char *column)
{
    long double number = cells_number(table, row, column);
    return fabsl(number) < LATEST_NS ? (int64_t)number : 0;
}

static void free_track(void *item)
{
    struct track *track = item;
    for (int i = 0; i < MAX_SUBTRACKS && track->open_ends[i]; i++) {
        g_array_unref(track->open_ends[i]);
    }
    g_free(track->name);
    g_free(track);
}

static char *thread_name(const struct trace_export *export, int64_t tid)
{
    EACH_ROW(export->threads, row) {
        if (whole_number(export->threads, row, "tid") == tid) {
            return g_strdup(cells_text(export->threads, row, "name"));
        }
    }
    return g_strdup_printf("thread %" PRId64, tid);
}

static struct track *track_of(struct trace_export *export, const struct table *events,
                              const struct row *row)
{
    int64_t tid = whole_number(events, row, "tid");
    const struct name *queue = cells_name(events, row, "track");
    const char *queue_name = queue ? name_pool_render(events->names, queue) : "device";
    g_autofree char *key = g_strdup_printf("%" PRId64 " %s", tid, tid ? "" : queue_name);
    struct track *track = g_hash_table_lookup(export->tracks, key);
    if (!track) {
        track = g_new0(struct track, 1);
        track->name = tid ? thread_name(export, tid) : g_strdelimit(g_strdup(queue_name), ";", ' ');
        track->tids[0] = tid;
        g_hash_table_insert(export->tracks, g_steal_pointer(&key), track);
    }
    return track;
}

static int64_t innermost_end(const GArray *ends)
{
    return g_array_index(ends, int64_t, ends->len - 1);
}

/* The first subtrack where the event fits, or -1. Events must come in order of their start, the
 * longer first. One that may not nest needs a subtrack with nothing open. */
static int place_event(struct track *track, int64_t start, int64_t end, bool may_nest)
{
    for (int subtrack = 0; subtrack < MAX_SUBTRACKS; subtrack++) {
        if (!track->open_ends[subtrack]) {
            track->open_ends[subtrack] = g_array_new(false, false, sizeof(int64_t));
        }
        GArray *ends = track->open_ends[subtrack];
        while (ends->len > 0 && innermost_end(ends) <= start) {
            g_array_set_size(ends, ends->len - 1);
        }
        if (ends->len == 0 || (may_nest && end <= innermost_end(ends))) {
            g_array_append_val(ends, end);
            return subtrack;
        }
    }
    return -1;
}

static int64_t tid_of_subtrack(struct trace_export *export, struct track *track, int subtrack)
{
    for (; track->named_count <= subtrack; track->named_count++) {
        int64_t *tid = &track->tids[track->named_count];
        *tid = *tid ? *tid : export->next_invented_id++;
        g_autofree char *name = track->named_count == 0 ? g_strdup(track->name)
                                                        : g_strdup_printf("%s (%d)", track->name,
                                                                          track->named_count + 1);
        emit_name(export, "thread_name", *tid, name);
    }
    return track->tids[subtrack];
}

static void note_link(struct trace_export *export, struct linked_position linked, bool is_call)
{
    if (is_call) {
        struct linked_position *call = g_memdup2(&linked, sizeof linked);
        g_hash_table_replace(export->calls, &call->link, call);
    } else {
        g_array_append_val(export->commands, linked);
    }
}

/* The event of a row, with one more member. */
static json_t *event_of(const struct table *events, const struct row *row, const char *key,
                        json_t *value)
{
    const char *detail = cells_text(events, row, "detail");
    return json_pack("{ss ss so so*}", "name", cells_text(events, row, "name"), "cat",
                     cells_text(events, row, "kind"), key, value, "args",
                     *detail ? json_pack("{ss}", "detail", detail) : NULL);
}

/* A range, and an event that fits on no subtrack, is an async span, which need not nest. */
static void write_event(struct trace_export *export, const struct table *events,
                        const struct row *row)
{
    int64_t start_ns = whole_number(events, row, "start_ns");
    int64_t duration_ns = MAX(whole_number(events, row, "duration_ns"), 0);
    bool on_thread = whole_number(events, row, "tid") != 0;
    struct track *track = track_of(export, events, row);
    int subtrack = strcmp(cells_text(events, row, "kind"), "range") == 0
                       ? -1
                       : place_event(track, start_ns, start_ns + duration_ns, on_thread);
    struct position start = {tid_of_subtrack(export, track, MAX(subtrack, 0)), start_ns};
    export->has_slices = true;
    if (subtrack < 0) {
        struct position end = {start.tid, start_ns + duration_ns};
        json_int_t id = ++export->last_event_id;
        emit(export, "b", start, event_of(events, row, "id", json_integer(id)));
        emit(export, "e", end, event_of(events, row, "id", json_integer(id)));
        return;
    }
    emit(export, "X", start,
         event_of(events, row, "dur", json_real((double)duration_ns / NS_PER_MICROSECOND)));
    int64_t link = whole_number(events, row, "link");
    if (link != 0) {
        note_link(export, (struct linked_position){link, start}, on_thread);
    }
}

static void write_events(struct trace_export *export, const struct table *events)
{
    g_autoptr(GHashTable) tracks =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_track);
    g_autoptr(GHashTable) calls = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    g_autoptr(GArray) commands = g_array_new(false, false, sizeof(struct linked_position));
    export->tracks = tracks;
    export->calls = calls;
    export->commands = commands;
    EACH_ROW(events, row) {
        write_event(export, events, row);
    }
    for (size_t i = 0; i < commands->len; i++) {
        const struct linked_position *command = &g_array_index(commands, struct linked_position, i);
        const struct linked_position *call = g_hash_table_lookup(calls, &command->link);
        if (call) {
            emit_flow(export, call->position, command->position);
        }
    }
}

static void write_counters(struct trace_export *export, const struct table *timeline)
{
    EACH_ROW(timeline, row) {
        for (size_t i = 0; i < G_N_ELEMENTS(counter_columns); i++) {
            long double value = cells_number(timeline, row, counter_columns[i]);
            if (!isnan(value)) {
                emit(export, "C", (struct position){0, whole_number(timeline, row, "time_ns")},
                     json_pack("{ss s{sf}}", "name", counter_columns[i], "args", "value",
                               (double)value));
            }
        }
    }
}

/* exec keeps a pid, and machines reuse each other's, but a trace needs one for each process. */
static void write_process(const struct process *process, const struct profile *profile,
                          void *context)
{
    struct trace_export *export = context;
    bool pid_is_free =
        process->pid > 0 && g_hash_table_add(export->pids_used, (void *)&process->pid);
    export->pid = pid_is_free ? process->pid : export->next_invented_id++;
    export->process_start_ns = 0;
    if (process->started_unix_ns > 0) {
        export->run_start_unix_ns = MIN(export->run_start_unix_ns, process->started_unix_ns);
        export->process_start_ns = process->started_unix_ns - export->run_start_unix_ns;
    }
    g_autofree char *name = screen_safe_text(process->name);
    emit_name(export, "process_name", 0, name);
    export->threads = profile_table(profile, "threads");
    write_events(export, profile_table(profile, "trace"));
    write_counters(export, profile_table(profile, "timeline"));
}

/* The steps of a build make a process of their own, with a thread for each lane. */
static void write_steps(struct trace_export *export, const struct run_set *set)
{
    g_autoptr(GPtrArray) steps = steps_of_kept_processes(set);
    if (steps->len == 0) {
        return;
    }
    export->pid = export->next_invented_id++;
    export->process_start_ns = 0;
    export->has_slices = true;
    emit_name(export, "process_name", 0, "build steps");
    emit(export, "M", (struct position){0},
         json_pack("{ss s{si}}", "name", "process_sort_index", "args", "sort_index", -1));
    size_t named_lanes = 0;
    for (size_t i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        for (; named_lanes <= step->lane; named_lanes++) {
            g_autofree char *name = g_strdup_printf("lane %zu", named_lanes + 1);
            emit_name(export, "thread_name", export->next_invented_id + (int64_t)named_lanes, name);
        }
        g_autofree char *name = g_utf8_make_valid(step->name, -1);
        struct position start = {export->next_invented_id + (int64_t)step->lane,
                                 step->start_unix_ns - export->run_start_unix_ns};
        emit(export, "X", start,
             json_pack("{ss ss sf}", "name", name, "cat", step_kind_name(step->kind), "dur",
                       (double)MAX(step->wall_ns, 0) / NS_PER_MICROSECOND));
    }
}

static int write_trace(struct run_set *set, FILE *file)
{
    g_autoptr(GHashTable) pids_used = g_hash_table_new(g_int64_hash, g_int64_equal);
    struct trace_export export = {
        .file = file,
        .run_start_unix_ns = INT64_MAX,
        .next_invented_id = FIRST_INVENTED_ID,
        .pids_used = pids_used,
    };
    (void)fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", file);
    run_set_each(set, &(struct run_pass){
                          .tables = (const char *[]){"trace", "threads", "timeline", NULL},
                          .visit = write_process,
                          .context = &export,
                      });
    write_steps(&export, set);
    (void)fputs("\n]}\n", file);
    if (!export.has_slices) {
        command_warn("the run has no events; record them with PERFSHIM_COUNTERS=+trace");
    }
    return STATUS_FINE;
}

static struct export_format trace = {"trace", ".trace,.trace.json", .write_stream = write_trace};
REGISTER(export_format, trace);
