/* Names frames from the symbol tables of the modules' own files, as the library does at exit. It
 * calls no malloc, takes no lock and holds one descriptor until it is released. A file that is not
 * the one that ran gives no names.
 *
 *     struct symbol_namer symbols = SYMBOL_NAMER;
 *     input.namer = &symbols.namer;
 *     ...
 *     symbol_namer_release(&symbols);
 */
#pragma once

#include "report/core/frame_namer.h"

/* It serves one name pool. */
struct symbol_namer {
    struct frame_namer namer;
    struct arena arena;
    struct hash_index modules;
    struct hash_index functions;
    const struct named_module *open_module; /* whose file `file` is; NULL for none */
    int file;
};

#define SYMBOL_NAMER ((struct symbol_namer){.namer = {symbol_namer_name}})

const struct name *symbol_namer_name(struct frame_namer *self, struct name_pool *pool,
                                     const struct recorded_module *module, uint64_t address);

void symbol_namer_release(struct symbol_namer *symbols);
