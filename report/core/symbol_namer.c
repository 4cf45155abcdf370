#include "report/core/symbol_namer.h"

#include "report/core/demangle.h"
#include "report/core/hash.h"
#include "report/core/symbol_table.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct named_module {
    const struct recorded_module *recorded;
    struct stat status; /* of its file when the table was read */
    struct symbol_table table;
};

struct named_function {
    const struct symbol *symbol;
    const struct name *label;
};

static size_t bytes_of(const struct recorded_module *module)
{
    return sizeof *module + strlen(module->path) + 1;
}

static bool module_matches(const void *item, const void *key)
{
    const struct recorded_module *known = ((const struct named_module *)item)->recorded;
    const struct recorded_module *wanted = key;
    return memcmp(known, wanted, sizeof *known) == 0 && strcmp(known->path, wanted->path) == 0;
}

static bool function_matches(const void *item, const void *key)
{
    return ((const struct named_function *)item)->symbol == key;
}

static void close_file(struct symbol_namer *symbols)
{
    if (symbols->open_module) {
        close(symbols->file);
        symbols->open_module = NULL;
    }
}

static bool open_file(struct symbol_namer *symbols, const struct named_module *module,
                      struct stat *status)
{
    close_file(symbols);
    symbols->file = open(module->recorded->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    symbols->open_module = symbols->file >= 0 ? module : NULL;
    return symbols->open_module && fstat(symbols->file, status) == 0 && S_ISREG(status->st_mode);
}

static bool reopen_file(struct symbol_namer *symbols, const struct named_module *module)
{
    struct stat status;
    if (symbols->open_module != module &&
        !(open_file(symbols, module, &status) && status.st_ino == module->status.st_ino &&
          memcmp(&status.st_mtim, &module->status.st_mtim, sizeof status.st_mtim) == 0)) {
        close_file(symbols);
    }
    return symbols->open_module != NULL;
}

static const struct named_module *module_of(struct symbol_namer *symbols,
                                            const struct recorded_module *recorded)
{
    uint64_t hash = hash_bytes(0, recorded, bytes_of(recorded));
    struct named_module *module =
        hash_index_find(&symbols->modules, hash, module_matches, recorded);
    if (module) {
        return module;
    }
    module = arena_take(&symbols->arena, sizeof *module);
    if (!module) {
        return NULL;
    }
    module->recorded = arena_copy(&symbols->arena, recorded, bytes_of(recorded));
    if (!module->recorded || !hash_index_add(&symbols->modules, &symbols->arena, hash, module)) {
        return NULL;
    }
    if (open_file(symbols, module, &module->status)) {
        symbol_table_read(&module->table, symbols->file, recorded, &symbols->arena);
    }
    return module;
}

static const struct name *label_of(struct symbol_namer *symbols, struct name_pool *pool,
                                   const struct named_module *module, const struct symbol *symbol)
{
    char mangled[DEMANGLE_LABEL_BYTES];
    char readable[DEMANGLE_LABEL_BYTES];
    if (!reopen_file(symbols, module) ||
        !symbol_table_name(&module->table, symbols->file, symbol, mangled, sizeof mangled)) {
        return NULL;
    }
    const char *text = demangle_label(mangled, readable, sizeof readable);
    struct frame_place place = {.function = name_pool_string(pool, text),
                                .module = name_pool_string(pool, module->recorded->path)};
    return name_pool_frame(pool, text, &place);
}

const struct name *symbol_namer_name(struct frame_namer *self, struct name_pool *pool,
                                     const struct recorded_module *module, uint64_t address)
{
    struct symbol_namer *symbols = (struct symbol_namer *)self;
    const struct named_module *named = module_of(symbols, module);
    const struct symbol *symbol = named ? symbol_table_find(&named->table, address) : NULL;
    if (!symbol) {
        return NULL;
    }
    uint64_t hash = hash_word(0, (uintptr_t)symbol);
    const struct named_function *known =
        hash_index_find(&symbols->functions, hash, function_matches, symbol);
    if (known) {
        return known->label;
    }
    struct named_function function = {symbol, label_of(symbols, pool, named, symbol)};
    void *kept = arena_copy(&symbols->arena, &function, sizeof function);
    if (kept) {
        hash_index_add(&symbols->functions, &symbols->arena, hash, kept);
    }
    return function.label;
}

void symbol_namer_release(struct symbol_namer *symbols)
{
    close_file(symbols);
    arena_release(&symbols->arena);
    *symbols = SYMBOL_NAMER;
}
