#include "report/formats/trace_writer.h"

#define NS_PER_MICROSECOND 1000.0

/* Fifteen digits keep every nanosecond of the first eleven days. */
#define DUMP_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

void trace_writer_begin(struct trace_writer *writer)
{
    (void)fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", writer->file);
}

void trace_writer_end(struct trace_writer *writer)
{
    (void)fputs("\n]}\n", writer->file);
}

/* Takes `event` over, and adds the members that every event has. */
static void emit(struct trace_writer *writer, const char *phase, struct trace_spot spot,
                 json_t *event)
{
    double start = ((double)writer->process_start_ns + (double)spot.start_ns) / NS_PER_MICROSECOND;
    json_object_update_new(event,
                           json_pack("{ss sI sI sf}", "ph", phase, "pid", (json_int_t)writer->pid,
                                     "tid", (json_int_t)spot.tid, "ts", start));
    (void)fputs(writer->has_events ? ",\n" : "\n", writer->file);
    json_dumpf(event, writer->file, DUMP_FLAGS);
    json_decref(event);
    writer->has_events = true;
}

static void emit_name(struct trace_writer *writer, const char *what, int64_t tid, const char *name)
{
    emit(writer, "M", (struct trace_spot){tid, 0},
         json_pack("{ss s{ss}}", "name", what, "args", "name", name));
}

void trace_writer_name_process(struct trace_writer *writer, const char *name)
{
    emit_name(writer, "process_name", 0, name);
}

void trace_writer_name_thread(struct trace_writer *writer, int64_t tid, const char *name)
{
    emit_name(writer, "thread_name", tid, name);
}

static json_t *span_event(const struct trace_span *span, const char *key, json_t *value)
{
    json_t *arguments = *span->detail ? json_pack("{ss}", "detail", span->detail) : NULL;
    return json_pack("{ss ss so so*}", "name", span->name, "cat", span->category, key, value,
                     "args", arguments);
}

void trace_writer_slice(struct trace_writer *writer, const struct trace_span *span)
{
    json_t *duration = json_real((double)span->duration_ns / NS_PER_MICROSECOND);
    emit(writer, "X", span->spot, span_event(span, "dur", duration));
}

void trace_writer_async(struct trace_writer *writer, const struct trace_span *span)
{
    struct trace_spot end = {span->spot.tid, span->spot.start_ns + span->duration_ns};
    writer->last_id++;
    emit(writer, "b", span->spot, span_event(span, "id", json_integer(writer->last_id)));
    emit(writer, "e", end, span_event(span, "id", json_integer(writer->last_id)));
}

void trace_writer_flow(struct trace_writer *writer, struct trace_spot from, struct trace_spot to)
{
    json_int_t id = ++writer->last_id;
    emit(writer, "s", from, json_pack("{ss ss sI}", "name", "launch", "cat", "launch", "id", id));
    emit(writer, "f", to,
         json_pack("{ss ss sI ss}", "name", "launch", "cat", "launch", "id", id, "bp", "e"));
}

void trace_writer_counter(struct trace_writer *writer, const char *name, int64_t time_ns,
                          double value)
{
    emit(writer, "C", (struct trace_spot){0, time_ns},
         json_pack("{ss s{sf}}", "name", name, "args", "value", value));
}
