/* The functions of one ELF file, by address. The file is read piece by piece and not mapped, so a
 * large table adds little to the resident size, and a file that shrinks raises no signal. Nothing
 * in it is trusted. It calls no malloc. */
#pragma once

#include "report/core/arena.h"
#include "report/core/format.h"

struct symbol {
    uint32_t start; /* from the table's `lowest` */
    uint32_t bytes;
    uint32_t name; /* in the string table */
    uint32_t next; /* the position of the next symbol in its bucket; 0 for none */
};

/* All zeros is an empty table. */
struct symbol_table {
    struct symbol *symbols;
    uint32_t *buckets; /* by start address */
    size_t bucket_count;
    unsigned bucket_shift;
    uint32_t longest;
    uint64_t lowest;
    uint64_t strings_offset;
    uint64_t strings_bytes;
};

/* Reads the full symbol table, or the dynamic one of a stripped file. False, leaving the table
 * empty, unless `file` is the very file that `module` recorded. */
bool symbol_table_read(struct symbol_table *table, int file, const struct recorded_module *module,
                       struct arena *arena);

/* The function that holds `address`, or NULL. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

/* Copies its name, cut to fit. Of several names for one function, such as __libc_malloc and malloc,
 * it takes the one with the fewest leading underscores. False if the name cannot be read. */
bool symbol_table_name(const struct symbol_table *table, int file, const struct symbol *symbol,
                       char *name, size_t capacity);
