#include "collectors/regions/benchmarks.h"

#include "collectors/regions/regions.h"
#include "report/core/base/output.h"
#include "shim/base/clock.h"

#include <string.h>

#define MAX_ARGUMENT_SETS 16384
#define MAX_BENCHMARK_ROWS 32768

/* Work is summed in doubles: a GPU does 2^63 operations in hours. */
struct benchmark_row {
    cell path;
    /* The next two in its halves, as one key is quicker to find. Unknown in the overflow row. */
    cell argument_key;
    cell arguments;
    cell escaped_arguments;
    cell first_unix_ns;
    cell verdict;
    cell untimed;
    cell failures;
    double bytes;
    double flops;
    struct distribution time;
};

#define WORK_SUM(member) REAL_SUM_OF(struct benchmark_row, member), .hidden = true

/* The verdict is a minimum: failed, passed and skipped sort by priority. */
static const struct column columns[] = {
    {"path", "", "The region.", KEY_NAME(struct benchmark_row, path)},
    {"arguments", "", "Its arguments, as name=value joined by commas.",
     KEY_NAME(struct benchmark_row, arguments), .level = true},
    {"escaped_arguments", "", "The same with %2C, %3D and %25, only if it would be misread.",
     KEY_NAME(struct benchmark_row, escaped_arguments), .hidden = true, .level = true},
    {"verdict", "", "failed if any hit failed; otherwise passed if any passed, or skipped.",
     STORED(COLUMN_MIN, COLUMN_NAME, struct benchmark_row, verdict)},
    {"untimed", "", "Skipped and unfinished hits.", SUM_OF(struct benchmark_row, untimed),
     .hidden = true},
    {"hits", "", "Times that it ran. Skipped and unfinished hits add no work and no time.",
     INTEGER_FORMULA("time.count + untimed")},
    {"failures", "", "Verdicts of failed.", SUM_OF(struct benchmark_row, failures)},
    {"byte_sum", "bytes", "Bytes, or 0.", WORK_SUM(bytes)},
    {"flop_sum", "", "Operations, or 0.", WORK_SUM(flops)},
    {"bytes", "bytes", "Bytes that it declared, summed over hits.",
     INTEGER_FORMULA("if(byte_sum, byte_sum, unknown)")},
    {"flops", "", "Floating-point operations, likewise.",
     INTEGER_FORMULA("if(flop_sum, flop_sum, unknown)")},
    {"gb_per_s", "GB/s", "10^9 bytes for each second of its time.",
     REAL_FORMULA("bytes / time.sum")},
    {"gflop_per_s", "GFLOP/s", "10^9 operations for each second of its time.",
     REAL_FORMULA("flops / time.sum")},
    {"flops_per_byte", "", "Its arithmetic intensity.", REAL_FORMULA("flops / bytes")},
    TIME_STATS(struct benchmark_row, time, "Wall time"),
    {"first_unix_ns", "ns", "When its first hit began.",
     MIN_OF(struct benchmark_row, first_unix_ns), .hidden = true},
    {"sequence", "", "The order in which the rows first ran, from 1.",
     INTEGER_FORMULA("rank(first_unix_ns)")},
};

static const struct table_declaration tables[] = {
    {"benchmarks", "A row for each region with declared work, and set of arguments.",
     COLUMNS(columns), .order = "path,-total_ns", .keep = "hits",
     .hints = "counters regions; words verdict passed failed skipped; diff-if-asked mean_ns"},
};

static struct row_store benchmark_store = {
    "regions",           ROWS_OF(struct benchmark_row, tables), .key_cells = 2,
    .overflow_keeps = 1, .max_rows = MAX_BENCHMARK_ROWS,
};
REGISTER(row_store, benchmark_store);

static struct name_quota argument_quota = {
    .collector = "regions",
    .what = "arguments and sets of them",
    .max_names = MAX_ARGUMENT_SETS,
};

/* One byte more than a name holds, so that a longer text is cut with a warning. */
#define TEXT_BYTES (NAME_MAX_TEXT_BYTES + 1)
static struct thread_slot text_slot = {.bytes = TEXT_BYTES};

/* Enters the thread and returns its innermost region's work. After NULL it is not entered. */
static struct declared_work *enter_work(struct thread **thread)
{
    static struct warning outside;
    struct region_thread *state = region_enter_state(thread);
    struct region_frame *frame = state && state->untimed == 0 ? state->innermost : NULL;
    if (frame && frame > state->frames) {
        if (!(frame->flags & REGION_HAS_WORK)) {
            memset(&frame->work, 0, offsetof(struct declared_work, arguments));
            frame->flags |= REGION_HAS_WORK;
        }
        return &frame->work;
    }
    if (state) {
        warning_repeat_loss(&outside, 1, "regions", "benchmarks",
                            "work declared outside any timed region was ignored");
        thread_leave(*thread);
    }
    return NULL;
}

void benchmarks_set_argument(const char *name, const char *text, int64_t number)
{
    static struct warning too_many;
    struct thread *thread;
    struct declared_work *work = enter_work(&thread);
    if (!work) {
        return;
    }
    struct work_argument argument = {names_string(&argument_quota, name),
                                     text ? names_string(&argument_quota, text) : NAME_NONE,
                                     number};
    size_t position = 0;
    while (position < work->argument_count && work->arguments[position].name != argument.name) {
        position++;
    }
    if (position < WORK_MAX_ARGUMENTS) {
        work->arguments[position] = argument;
        work->argument_count += position == work->argument_count;
    } else {
        warning_repeat_loss(&too_many, 1, "regions", "benchmarks",
                            "a region's arguments past %d were ignored", WORK_MAX_ARGUMENTS);
    }
    thread_leave(thread);
}

void benchmarks_add_work(uint64_t bytes, uint64_t flops)
{
    struct thread *thread;
    struct declared_work *work = enter_work(&thread);
    if (work) {
        work->bytes += (double)bytes;
        work->flops += (double)flops;
        thread_leave(thread);
    }
}

static const char *verdict_text(int outcome)
{
    static const char *const texts[] = {
        [PERFSHIM_PASSED] = "passed",
        [PERFSHIM_FAILED] = "failed",
        [PERFSHIM_SKIPPED] = "skipped",
    };
    if (outcome < PERFSHIM_PASSED || outcome > PERFSHIM_SKIPPED) {
        warning_add_loss("regions", "benchmarks",
                         "a verdict that is not 1, 2 or 3 (passed, failed, skipped) was ignored");
        return NULL;
    }
    return texts[outcome];
}

void benchmarks_set_verdict(int outcome)
{
    struct thread *thread;
    struct declared_work *work = enter_work(&thread);
    if (work) {
        if (verdict_text(outcome) && work->outcome != PERFSHIM_FAILED) {
            work->outcome = outcome;
        }
        thread_leave(thread);
    }
}

static void apply_verdict(struct benchmark_row *row, int outcome)
{
    const char *text = verdict_text(outcome);
    if (text && (!row->verdict || strcmp(text, names_text_of((name_id)row->verdict)) < 0)) {
        row->verdict = names_string(NULL, text);
    }
    row->failures += outcome == PERFSHIM_FAILED;
}

void benchmarks_set_late_verdict(int outcome)
{
    struct thread *thread = collector_is_on(&region_collector) ? region_enter() : NULL;
    if (!thread) {
        return;
    }
    const struct region_thread *state = region_thread_of(thread);
    if (state && state->latest_benchmark) {
        apply_verdict(state->latest_benchmark, outcome);
    } else {
        warning_add_loss("regions", "benchmarks",
                         "a late verdict that followed no declared work was ignored");
    }
    thread_leave(thread);
}

static size_t append_text(char *text, size_t length, const char *added, bool escapes)
{
    if (!escapes) {
        size_t count = strnlen(added, TEXT_BYTES - length);
        memcpy(text + length, added, count);
        return length + count;
    }
    for (; *added && length < TEXT_BYTES; added++) {
        const char *code = *added == ',' ? "%2C" : *added == '=' ? "%3D" : "%25";
        size_t count = strchr(",=%", *added) ? strnlen(code, TEXT_BYTES - length) : 1;
        memcpy(text + length, strchr(",=%", *added) ? code : added, count);
        length += count;
    }
    return length;
}

/* Returns the length, which is TEXT_BYTES if they did not fit. */
static size_t join_arguments(char *text, const struct declared_work *work, bool escapes)
{
    size_t length = 0;
    for (size_t i = 0; i < work->argument_count; i++) {
        const struct work_argument *argument = &work->arguments[i];
        char digits[OUTPUT_NUMBER_BYTES];
        const char *value = argument->text ? names_text_of(argument->text)
                                           : output_format_integer(argument->number, digits);
        if (i > 0 && length < TEXT_BYTES) {
            text[length++] = ',';
        }
        length = append_text(text, length, names_text_of(argument->name), escapes);
        if (length < TEXT_BYTES) {
            text[length++] = '=';
        }
        length = append_text(text, length, value, escapes);
    }
    return length;
}

/* The reader ends a name at its first "=", and a value at a comma that starts another "name=". */
static bool would_be_misread(const struct declared_work *work)
{
    for (size_t i = 0; i < work->argument_count; i++) {
        const struct work_argument *argument = &work->arguments[i];
        const char *name = names_text_of(argument->name);
        const char *comma = argument->text ? strchr(names_text_of(argument->text), ',') : NULL;
        if (strchr(name, ',') || strchr(name, '=') || (comma && strchr(comma, '='))) {
            return true;
        }
    }
    return false;
}

static cell argument_key_of(struct thread *thread, const struct declared_work *work)
{
    char *text = thread_state(thread, &text_slot);
    size_t length = text ? join_arguments(text, work, false) : 0;
    cell key = text ? names_text(&argument_quota, text, length) : NAME_OVERFLOW;
    if (key != NAME_OVERFLOW && (length == TEXT_BYTES || would_be_misread(work))) {
        key |= (cell)names_text(&argument_quota, text, join_arguments(text, work, true)) << 32;
    }
    return key;
}

/* The two clocks are compared once, so that setting the date cannot reorder a process's rows. */
static int64_t unix_ns_of(int64_t ns)
{
    static _Atomic int64_t boot_unix_ns;
    if (boot_unix_ns == 0) {
        atomic_compare_exchange_strong(&boot_unix_ns, &(int64_t){0},
                                       clock_origin_unix_ns() - clock_origin);
    }
    return boot_unix_ns + clock_origin + ns;
}

struct benchmark_row *benchmarks_record(struct thread *thread, const struct timer_hit *hit,
                                        const struct declared_work *work)
{
    cell key[] = {hit->row->path, work->argument_count ? argument_key_of(thread, work) : NAME_NONE};
    struct benchmark_row *row = rows_find(thread, &benchmark_store, key);
    if (!row) {
        return NULL;
    }
    if (row->first_unix_ns == CELL_UNKNOWN) {
        cell both = row->argument_key == CELL_UNKNOWN ? NAME_OVERFLOW : row->argument_key;
        row->arguments = names_recorded((name_id)both);
        row->escaped_arguments = names_recorded((name_id)(both >> 32));
        row->first_unix_ns = unix_ns_of(hit->start_ns);
    }
    if (work->outcome != 0) {
        apply_verdict(row, work->outcome);
    }
    if (work->outcome == PERFSHIM_SKIPPED || work->is_unfinished) {
        row->untimed++;
    } else {
        row->bytes += work->bytes;
        row->flops += work->flops;
        distribution_add(&row->time, (uint64_t)hit->wall_ns);
    }
    return row;
}
