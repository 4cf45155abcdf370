#include "collectors/compilers/tables/kernel_code.h"

#include "collectors/compilers/binaries/binary_spill_log.h"
#include "collectors/compilers/tables/compile_rows.h"
#include "report/core/symbols/demangle.h"
#include "shim/output/private_stack.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"

#define MAX_KERNELS 32768
#define MAX_NAME_BYTES 4096

struct code_row {
    cell compile_id;
    cell compiler;
    cell kernel;
    cell target;
    cell unit;
    cell kernels; /* 1 */
#define MEMBER(name, unit, description) cell name;
    KERNEL_CODE_FIGURES(MEMBER)
};

#define FIGURE_COLUMN(name, unit, description) \
    {#name, unit, description, LAST_OF(struct code_row, name)},

static const struct column columns[] = {
    COMPILE_KEY_COLUMNS(struct code_row),
    {"kernel", "", "The kernel's name.", KEY_NAME(struct code_row, kernel)},
    {"target", "", "The architecture or device.", KEY_NAME(struct code_row, target)},
    KERNEL_CODE_FIGURES(FIGURE_COLUMN)};

// clang-format off
#define SUMMED(name, unit) \
    {#name, unit, "As in kernel_code, summed.", SUM_OF(struct code_row, name), .optional = true}
#define GREATEST(name, unit) \
    {"max_" #name, unit, "The greatest in one kernel.", MAX_OF(struct code_row, name)}
#define TOTAL_COLUMNS \
    {"compiler", "", "The compiler or API.", KEY_NAME(struct code_row, compiler)}, \
    {"target", "", "The architecture or device.", KEY_NAME(struct code_row, target)}, \
    {"kernels", "", "Rows of kernel_code; one that is compiled again counts again.", \
     SUM_OF(struct code_row, kernels)}, \
    SUMMED(instructions, ""), SUMMED(code_bytes, "bytes"), GREATEST(registers, ""), \
    SUMMED(spill_store_bytes, "bytes"), SUMMED(spill_load_bytes, "bytes"), \
    SUMMED(spill_bytes, "bytes"), SUMMED(spilled_registers, "registers"), \
    GREATEST(frame_bytes, "bytes"), GREATEST(shared_bytes, "bytes"), SUMMED(cycles, "")
// clang-format on

static const struct column unit_columns[] = {
    {"unit", "", "As in compiles.", KEY_NAME(struct code_row, unit)},
    TOTAL_COLUMNS,
};

static const struct column total_columns[] = {TOTAL_COLUMNS};

#define SPILLS "spill_store_bytes spill_load_bytes spill_bytes spilled_registers"
#define TOTAL_HINTS "counters compile,cuda; diff-if-asked instructions max_registers " SPILLS

static const struct table_declaration tables[] = {
    {"kernel_code",
     "A row for each compiled kernel. What its compiler does not report stays empty.",
     COLUMNS(columns),
     .order = "-spill_store_bytes,-spilled_registers,-instructions,compile_id,kernel",
     .per_process = true,
     .hints =
         "counters compile,cuda; rank 90; "
         "diff " SPILLS " registers instructions frame_bytes; diff-first " SPILLS " registers; "
         "diff-keys compiler kernel target; limit registers 1; limit spill_store_bytes 0"},
    {"kernel_code_units", "A row for each unit, compiler and target: the totals of its kernels.",
     COLUMNS(unit_columns), .order = "-spill_store_bytes,-spilled_registers,-instructions,unit",
     .keep = "kernels", .hints = TOTAL_HINTS},
    {"kernel_code_totals", "A row for each compiler and target: the totals of all its kernels.",
     COLUMNS(total_columns), .order = "-instructions,compiler,target", .keep = "kernels",
     .hints = TOTAL_HINTS},
};

static struct row_store code_store = {
    "compile",
    ROWS_OF(struct code_row, tables),
    .key_cells = 4,
    .max_rows = MAX_KERNELS,
};
REGISTER(row_store, code_store);

static struct name_quota kernel_names = {"compile", "kernel names", .max_names = MAX_KERNELS};

struct recording_job {
    cell compile_id;
    const char *compiler;
    const struct kernel_code *code; /* or else a binary */
    struct byte_range binary;
    const char *target;
    const char *spill_log; /* may be NULL */
};

static void record_kernel(const struct recording_job *job, const struct kernel_code *code)
{
    char readable[MAX_NAME_BYTES];
    bool is_mangled = code->kernel && demangle(code->kernel, readable, sizeof readable);
    cell key[] = {
        job->compile_id,
        names_string(NULL, job->compiler),
        names_string(&kernel_names, is_mangled ? readable : code->kernel),
        code->target ? names_string(&kernel_names, code->target) : NAME_NONE,
    };
    struct code_row *row = rows_find_shared(&code_store, key);
    /* One kernel's figures would pass for those of all that share the overflow row. */
    if (!row || row->kernel == NAME_OVERFLOW) {
        return;
    }
    row->unit = names_recorded(compile_rows_unit_of(job->compile_id));
    row->kernels = 1;
#define TAKE_KNOWN(name, unit, description) \
    row->name = code->name == CELL_UNKNOWN ? row->name : code->name;
    KERNEL_CODE_FIGURES(TAKE_KNOWN)
}

/* Runs on the private stack, since demangling needs a large one. */
static void record_job(void *context)
{
    struct recording_job *job = context;
    if (job->code) {
        record_kernel(job, job->code);
        return;
    }
    struct binary_reader reader = {.target = job->target};
    binary_read(&reader, job->binary);
    if (job->spill_log) {
        binary_read_spill_log(&reader, job->spill_log);
    }
    for (const struct binary_kernel *kernel = reader.first; kernel; kernel = kernel->next) {
        record_kernel(job, &kernel->code);
    }
    arena_release(&reader.arena);
    if (reader.problem) {
        warning_add_loss("compile", "kernel_code*",
                         "kernel_code lacks figures for a binary from %s: %s", job->compiler,
                         reader.problem);
    }
}

void kernel_code_record(cell compile_id, const char *compiler, const struct kernel_code *code)
{
    if (compile_is_on()) {
        run_on_private_stack(record_job,
                             &(struct recording_job){compile_id, compiler, .code = code});
    }
}

void kernel_code_record_binary(cell compile_id, const char *compiler, const void *bytes,
                               size_t size, const char *target)
{
    kernel_code_record_intel(compile_id, compiler, bytes, size, target, NULL);
}

void kernel_code_record_intel(cell compile_id, const char *compiler, const void *bytes, size_t size,
                              const char *target, const char *log)
{
    struct recording_job job = {compile_id, compiler, .binary = {bytes, size}, .target = target,
                                .spill_log = log};
    if (compile_is_on()) {
        run_on_private_stack(record_job, &job);
    }
}
