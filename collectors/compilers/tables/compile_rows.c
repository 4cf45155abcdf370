#include "collectors/compilers/tables/compile_rows.h"

#include "collectors/compilers/tables/repeats.h"
#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"
#include "report/core/column_words.h"
#include "shim/base/proc_file.h"
#include "shim/record/distribution.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_COMPILES 32768
#define MAX_TOTALS 4096

#define TEXT(member) LAST_NAME(struct compile_row, member)
#define FIGURE(member) LAST_OF(struct compile_row, member)

static const struct column compile_columns[] = {
    COMPILE_KEY_COLUMNS(struct compile_row),
    {"entry", "", "The function that was called.", TEXT(entry)},
    {"unit", "",
     "The file, crate, program, module or function, if it has a name. A file is relative to the "
     "folder in which the run began.",
     TEXT(unit)},
    {"source_hash", "", "64-bit FNV-1a of the source, without the files that it includes.",
     TEXT(source_hash)},
    {"options", "", "The options that it was given, or the signature that a JIT compiled for.",
     TEXT(options)},
    {"status", "",
     "ok, failed, cached, abandoned (by an exception or a longjmp) or unfinished; empty if the "
     "compiler does not say.",
     TEXT(status)},
    {"wall_ns", "ns", "Its time, children included. Empty if the process died in it.",
     FIGURE(wall_ns)},
    {"allocations", "",
     "Heap allocations on its thread. With passes, those that LLVM makes to name its scopes are "
     "among them.",
     FIGURE(allocations)},
    {"heap_rise_bytes", "bytes", "The highest rise above the heap at its start.",
     FIGURE(heap_rise_bytes)},
    {"cpu_ns", "ns", "CPU time of its thread.", FIGURE(cpu_ns)},
    {"children_ns", "ns", "Time in its children.", FIGURE(children_ns), .hidden = true},
    {"self_ns", "ns", "Its time less its children's; summing this counts nothing twice.",
     INTEGER_FORMULA("max(wall_ns - either(children_ns, 0), 0)")},
    {"requested_bytes", "bytes", "Bytes that its allocations asked for.", FIGURE(requested_bytes)},
    {"heap_delta_bytes", "bytes", "The heap at its end less the heap at its start.",
     FIGURE(heap_delta_bytes)},
    {"collected_bytes", "bytes", "Bytes that GCC took from its garbage collector, not the heap.",
     FIGURE(collected_bytes)},
    {"parent_id", "", "The compile inside which it ran.", FIGURE(parent_id)},
    {"repeat_of", "", "The process's first compile of the same source, included files and options.",
     FIGURE(repeat_of)},
    {"wasted_ns", "ns", "Its time, if it is a repeat.",
     INTEGER_FORMULA("if(repeat_of, wall_ns, 0)")},
    {"stage", "",
     "A shader's stage, the stages of a program or pipeline, or a crate's codegen unit.",
     TEXT(stage)},
    {"result", "", "The code that the compiler returned.", FIGURE(result)},
    {"source_bytes", "bytes", "The size of the source.", FIGURE(source_bytes)},
    {"start_ns", "ns", "When it began.", FIGURE(start_ns)},
    {"tid", "", "Its thread.", FIGURE(tid)},
    {"stack", "", "The calls that led to it.", TEXT(stack)},
    {"fingerprint", "",
     "Equal for repeats, in any process of the run. Empty if not all of its inputs were seen.",
     TEXT(fingerprint)},
    {"purpose", "",
     "Of a command: compile, preprocess (and no more) or probe (a build system tries the "
     "compiler).",
     TEXT(purpose)},
    {"max_rss_bytes", "bytes", "Of a command: the peak RSS of its process.", FIGURE(max_rss_bytes)},
};

static const struct column unit_columns[] = {
    {"unit", "", "As in compiles.", KEY_NAME(struct compile_row, unit)},
    {"compiles", "",
     "Its compiles that ended, such as each of nvcc's tools. Preprocessing is none.",
     SUM_OF(struct compile_row, share.compiles), .optional = true},
    {"total_ns", "ns", "Their wall time, with that of its preprocessing.",
     SUM_OF(struct compile_row, share.wall_ns), .optional = true},
    {"cpu_ns", "ns", "CPU time, likewise.", SUM_OF(struct compile_row, share.cpu_ns),
     .optional = true},
    {"preprocess_ns", "ns", "Wall time of the commands that only preprocessed it.",
     SUM_OF(struct compile_row, share.preprocess_ns), .optional = true},
    {"max_rss_bytes", "bytes", "The highest peak RSS among its commands.",
     MAX_OF(struct compile_row, share.max_rss_bytes)},
};

static const struct table_declaration compile_tables[] = {
    {"compiles", "A row for each compilation.", COLUMNS(compile_columns), .order = "compile_id",
     .per_process = true, .keep = "either(start_ns * 0 + 1, 0)",
     .hints = "counters compile; at-exit *; diff-if-asked wall_ns; diff-keys compiler unit; "
              "words status " WORDS_COMPILE_STATUS "; rank 100; "
              "words purpose compile preprocess probe; varies max_rss_bytes; "
              "lines compile_ns self_ns; headline wall_ns in the longest compile"},
    {"compile_units",
     "A row for each unit, over all its compilers. A child counts only as part of its parent, and "
     "probes are left out.",
     COLUMNS(unit_columns), .order = "-total_ns", .keep = "either(total_ns, 0)",
     .hints = "counters compile; at-exit *; diff-if-asked total_ns; varies max_rss_bytes"},
};

static struct row_store compile_store = {
    "compile",
    ROWS_OF(struct compile_row, compile_tables),
    .key_cells = 2,
    .max_rows = MAX_COMPILES,
};
REGISTER(row_store, compile_store);

struct total_row {
    cell compiler;
    cell failures;
    cell cpu_ns;
    cell allocations;
    struct distribution time;
    struct distribution heap;
};

static const struct column total_columns[] = {
    {"compiler", "", "The compiler or API.", KEY_NAME(struct total_row, compiler)},
    {"compiles", "", "Compiles that ended.", INTEGER_FORMULA("time.count")},
    {"failures", "", "Those that failed or were abandoned.", SUM_OF(struct total_row, failures)},
    TIME_STATS(struct total_row, time, "Wall time"),
    {"cpu_ns", "ns", "CPU time, summed.", SUM_OF(struct total_row, cpu_ns), .optional = true},
    {"allocations", "", "Heap allocations.", SUM_OF(struct total_row, allocations),
     .optional = true},
    HEAP_RISE_STATS(struct total_row),
};

static const struct table_declaration total_tables[] = {
    {"compile_totals",
     "A row for each compiler. A child counts only as part of its parent, and compiles past the "
     "cap on rows still count.",
     COLUMNS(total_columns), .order = "-total_ns", .keep = "compiles",
     .hints = "counters compile; at-exit *"},
};

static struct row_store total_store = {
    "compile",
    ROWS_OF(struct total_row, total_tables),
    .key_cells = 1,
    .max_rows = MAX_TOTALS,
};
REGISTER(row_store, total_store);

static struct name_quota texts = {"compile", "units, options and hashes of compiles",
                                  .max_names = 4 * MAX_COMPILES};

static _Atomic cell compiles_numbered;

name_id compile_rows_text(const char *text)
{
    return text && *text ? names_string(&texts, text) : NAME_NONE;
}

/* By compile_id, for kernels, which can be recorded long after their compile. */
static name_id units[MAX_COMPILES + 1];

void compile_rows_name_unit(struct compile_row *row, const char *unit)
{
    row->unit = compile_rows_text(unit);
    if (row->compile_id > 0 && row->compile_id <= MAX_COMPILES) {
        units[row->compile_id] = (name_id)row->unit;
    }
}

name_id compile_rows_unit_of(cell compile_id)
{
    return compile_id > 0 && compile_id <= MAX_COMPILES ? units[compile_id] : NAME_NONE;
}

static name_id hexadecimal(uint64_t value)
{
    char digits[sizeof "0123456789abcdef"];
    snprintf(digits, sizeof digits, "%016" PRIx64, value);
    return names_string(&texts, digits);
}

static void describe(struct compile_row *row, const struct compile_request *request)
{
    row->command_purpose = CELL_UNKNOWN;
    row->entry = compile_rows_text(request->entry);
    compile_rows_name_unit(row, request->unit);
    row->stage = compile_rows_text(request->stage);
    row->options = compile_rows_text(request->options);
    if (request->is_command) {
        static const char *const purposes[] = {
            [COMPILE_BUILDS] = "compile",
            [COMPILE_PREPROCESSES] = "preprocess",
            [COMPILE_PROBES] = "probe",
        };
        row->purpose = names_string(NULL, purposes[request->purpose]);
        row->command_purpose = request->purpose;
    }
    if (request->source.known) {
        row->source_hash = hexadecimal(request->source.value);
        row->source_bytes = request->source.bytes;
    }
    bool may_repeat = request->source.known && !request->never_repeats;
    row->inputs = may_repeat ? (cell)repeats_fingerprint(request) : CELL_UNKNOWN;
}

void compile_rows_add_input(struct compile_row *row, bool is_known, uint64_t hash)
{
    if (row && row->inputs != CELL_UNKNOWN) {
        row->inputs = is_known ? (cell)hash_word((uint64_t)row->inputs, hash) : CELL_UNKNOWN;
    }
}

struct compile_row *compile_rows_open(const struct compile_request *request,
                                      struct compile_row *spare)
{
    cell key[] = {++compiles_numbered, names_string(NULL, request->compiler)};
    struct compile_row *row = rows_append(&compile_store, key);
    if (row) {
        describe(row, request);
    } else {
        row = spare;
        for (size_t i = 0; i < sizeof *row / sizeof(cell); i++) {
            ((cell *)row)[i] = i < COUNT_OF(key) ? key[i] : CELL_UNKNOWN;
        }
    }
    row->status = names_string(NULL, "unfinished");
    return row;
}

static void add_to_totals(const struct compile_row *row, bool failed)
{
    struct thread *thread = thread_enter();
    if (!thread) {
        return;
    }
    struct total_row *total = rows_find(thread, &total_store, &row->compiler);
    if (total) {
        total->failures += failed;
        distribution_add(&total->time, (uint64_t)row->wall_ns);
        if (row->cpu_ns != CELL_UNKNOWN) {
            cell_add(&total->cpu_ns, row->cpu_ns);
        }
        if (row->allocations != CELL_UNKNOWN) {
            cell_add(&total->allocations, row->allocations);
            distribution_add(&total->heap, (uint64_t)row->heap_rise_bytes);
        }
    }
    thread_leave(thread);
}

static void add_to_unit(struct compile_row *row)
{
    if (row->unit == NAME_NONE || row->command_purpose == COMPILE_PROBES) {
        return;
    }
    bool only_preprocessed = row->command_purpose == COMPILE_PREPROCESSES;
    row->share.compiles = !only_preprocessed;
    row->share.wall_ns = row->wall_ns;
    row->share.cpu_ns = row->cpu_ns;
    row->share.preprocess_ns = only_preprocessed ? row->wall_ns : 0;
    row->share.max_rss_bytes = row->max_rss_bytes;
}

void compile_rows_close(struct compile_row *row, enum compile_status status)
{
    static const char *const words[] = {
        [COMPILE_OK] = "ok",         [COMPILE_FAILED] = "failed",
        [COMPILE_CACHED] = "cached", [COMPILE_ABANDONED] = "abandoned",
        [COMPILE_UNREPORTED] = NULL, [COMPILE_UNFINISHED] = "unfinished",
    };
    ASSERT(status < COUNT_OF(words));
    row->status = words[status] ? names_string(NULL, words[status]) : NAME_NONE;
    if (row->inputs != CELL_UNKNOWN && status != COMPILE_ABANDONED &&
        status != COMPILE_UNFINISHED) {
        row->fingerprint = hexadecimal((uint64_t)row->inputs);
        row->repeat_of = repeats_note((uint64_t)row->inputs, row->compile_id);
    }
    if (row->command_purpose != CELL_UNKNOWN) {
        row->max_rss_bytes = proc_file_status_bytes("VmHWM");
    }
    if (row->parent_id == CELL_UNKNOWN && row->wall_ns != CELL_UNKNOWN) {
        add_to_unit(row);
        add_to_totals(row, status == COMPILE_FAILED || status == COMPILE_ABANDONED);
    }
}
