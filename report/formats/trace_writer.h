/* Chrome trace JSON, written one event at a time. Times are in ns from the current process's start,
 * which the writer puts on the run's clock. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct trace_writer {
    FILE *file;
    int64_t pid;
    int64_t process_start_ns;
    int64_t last_id;
    bool has_events;
};

/* Where an event lies. */
struct trace_spot {
    int64_t tid;
    int64_t start_ns;
};

void trace_writer_begin(struct trace_writer *writer);
void trace_writer_end(struct trace_writer *writer);

void trace_writer_name_process(struct trace_writer *writer, const char *name);
void trace_writer_name_thread(struct trace_writer *writer, int64_t tid, const char *name);

struct trace_span {
    const char *category;
    const char *name;
    const char *detail; /* "" for none */
    struct trace_spot spot;
    int64_t duration_ns;
};

/* A slice must nest with the others of its tid. An async span need not. */
void trace_writer_slice(struct trace_writer *writer, const struct trace_span *span);
void trace_writer_async(struct trace_writer *writer, const struct trace_span *span);

/* An arrow between the slices that start at two spots. */
void trace_writer_flow(struct trace_writer *writer, struct trace_spot from, struct trace_spot to);

void trace_writer_counter(struct trace_writer *writer, const char *name, int64_t time_ns,
                          double value);
