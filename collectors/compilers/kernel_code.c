#include "collectors/compilers/kernel_code.h"

#include "collectors/compilers/compile.h"
#include "collectors/compilers/compile_rows.h"
#include "shim/names.h"
#include "shim/rows.h"

#define MAX_KERNELS 32768

struct code_row {
    cell origin;
    cell compile_id;
    cell compiler;
    cell kernel;
    cell target;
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

static const struct table_declaration tables[] = {
    {"kernel_code",
     "A row for each compiled kernel. What its compiler does not report stays empty.",
     COLUMNS(columns), .order = "-spill_store_bytes,-instructions,compile_id,kernel"},
};

static struct row_store code_store = {
    "compile",           ROWS_OF(struct code_row, tables), .key_cells = 5, .max_rows = MAX_KERNELS,
    .overflow_keeps = 1,
};
REGISTER(row_store, code_store);

static struct name_quota kernel_names = {"compile", "kernel names", .max_names = MAX_KERNELS};

void kernel_code_record(cell compile_id, const char *compiler, const struct kernel_code *code)
{
    if (!compile_is_on()) {
        return;
    }
    cell key[] = {
        compile_rows_origin(),
        compile_id,
        names_string(NULL, compiler),
        names_string(&kernel_names, code->kernel),
        code->target ? names_string(&kernel_names, code->target) : NAME_NONE,
    };
    struct code_row *row = rows_find_shared(&code_store, key);
    /* One kernel's figures would pass for those of all that share the overflow row. */
    if (!row || row->kernel == NAME_OVERFLOW) {
        return;
    }
#define TAKE_KNOWN(name, unit, description) \
    row->name = code->name == CELL_UNKNOWN ? row->name : code->name;
    KERNEL_CODE_FIGURES(TAKE_KNOWN)
}
