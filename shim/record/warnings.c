#include "shim/record/warnings.h"

#include "report/core/base/typed_text.h"
#include "report/core/column_words.h"
#include "shim/base/loss.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/record/state.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define MESSAGE_MAX_BYTES 512
#define MAX_MESSAGES 256
#define MAX_GAUGES 65536

struct warning_row {
    cell collector;
    cell incomplete;
    cell message;
    _Atomic cell count;
};

static const struct column columns[] = {
    {"collector", "", "The part of perfshim that it concerns.",
     KEY_NAME(struct warning_row, collector)},
    {"message", "", "What happened.", KEY_NAME(struct warning_row, message)},
    {"count", "", "How often, or to how many things.", SUM_OF(struct warning_row, count)},
    {"incomplete", "",
     "The figures that lack something as a result, as patterns of TABLE or TABLE.COLUMN.",
     KEY_NAME(struct warning_row, incomplete)},
};

static const struct table_declaration tables[] = {
    {"warnings", "A row for each thing dropped, capped or turned off.", COLUMNS(columns),
     .order = "-count", .keep = "count",
     .hints = "diff-if-asked count; words collector " WORDS_COLLECTOR},
};

/* Neither this store nor its quota names a collector, so neither warns in its turn. */
static struct row_store warning_store = {
    ROWS_OF(struct warning_row, tables),   .key_cells = 3,         .overflow_keeps = 2,
    .max_rows = MAX_MESSAGES + MAX_GAUGES, .survives_reset = true,
};
REGISTER(row_store, warning_store);

static struct name_quota message_quota = {.max_names = MAX_MESSAGES};

static _Atomic cell *count_of(const char *collector, const char *incomplete, const char *message)
{
    if (!state_is_recording()) {
        return NULL;
    }
    cell key[] = {names_string(NULL, collector), names_string(NULL, incomplete),
                  names_string(&message_quota, message)};
    struct warning_row *row = rows_find_shared(&warning_store, key);
    return row ? &row->count : NULL;
}

COLD __attribute__((format(printf, 3, 0))) static _Atomic cell *
formatted_count_of(const char *collector, const char *incomplete, const char *format,
                   va_list arguments)
{
    int saved_errno = errno;
    char message[MESSAGE_MAX_BYTES];
    int length = vsnprintf(message, sizeof message, format, arguments);
    errno = saved_errno;
    return count_of(collector, incomplete, length < 0 ? format : message);
}

void warning_add_loss(const char *collector, const char *incomplete, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    _Atomic cell *count = formatted_count_of(collector, incomplete, format, arguments);
    va_end(arguments);
    if (count) {
        atomic_fetch_add(count, 1);
    }
}

void warning_repeat_loss(struct warning *warning, int64_t times, const char *collector,
                         const char *incomplete, const char *format, ...)
{
    if (!generation_is_current(warning->generation)) {
        va_list arguments;
        va_start(arguments, format);
        _Atomic cell *count = formatted_count_of(collector, incomplete, format, arguments);
        va_end(arguments);
        if (!count) {
            return;
        }
        warning->count = count;
        warning->generation = generation_now();
    }
    atomic_fetch_add_explicit(warning->count, times, memory_order_relaxed);
}

cell *warning_gauge(struct thread *thread, const char *collector, const char *message)
{
    cell key[] = {names_string(NULL, collector), names_string(NULL, ""),
                  names_string(NULL, message)};
    struct warning_row *row = rows_find(thread, &warning_store, key);
    return row ? (cell *)&row->count : NULL;
}

struct loss_search {
    const char *table;
    const char *message;
};

/* A star counts only at the end. "*_stacks" is a loss of frames, which changes no total. */
static bool names_table(struct text_span pattern, const char *table)
{
    return pattern.start[pattern.length - 1] == '*'
               ? strncmp(table, pattern.start, pattern.length - 1) == 0
               : typed_text_equals(pattern, table);
}

static void search_row(void *warning_row, void *loss_search)
{
    const struct warning_row *row = warning_row;
    struct loss_search *search = loss_search;
    struct text_span patterns = typed_text_of(names_text_of((name_id)row->incomplete));
    struct text_span pattern;
    while (row->count > 0 && typed_text_next_item(&patterns, " ", &pattern)) {
        if (names_table(pattern, search->table)) {
            search->message = names_text_of((name_id)row->message);
        }
    }
}

const char *warnings_loss_of(const char *table)
{
    struct loss_search search = {.table = table};
    if (state_is_recording()) {
        rows_each(&warning_store, search_row, &search);
    }
    return search.message;
}

void warnings_prepare(void)
{
    loss_count_in(LOSS_LOCK_STUCK,
                  count_of("recording", "*",
                           "an event was dropped, because a signal handler or a debugger "
                           "had stopped the thread that was recording another"));
    loss_count_in(LOSS_NO_ROOM,
                  count_of("recording", "*",
                           "new rows were dropped: the recording reached PERFSHIM_RECORDING_BYTES "
                           "or could not grow, or perfshim had no memory or was interrupted"));
}
