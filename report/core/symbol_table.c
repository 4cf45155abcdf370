#include "report/core/symbol_table.h"

#include "report/core/elf_notes.h"
#include "report/core/file_stamp.h"

#include <unistd.h>

#define SYMBOLS_PER_READ 1024
#define SYMBOLS_PER_BUCKET 4
#define MAX_SYMBOLS (1U << 26)
#define MAX_SECTIONS 4096
#define MAX_NOTE_BYTES 4096
#define MAX_ALIASES 8

/* Nearly every name fits in a first, short read. */
#define FIRST_NAME_BYTES 256

static bool read_at(int file, uint64_t offset, void *buffer, size_t bytes)
{
    return offset <= INT64_MAX && pread(file, buffer, bytes, (off_t)offset) == (ssize_t)bytes;
}

/* Checks the file's identity, and finds the addresses that its code spans. */
static bool read_segments(int file, const Elf64_Ehdr *header, const struct recorded_module *module,
                          uint64_t *lowest, uint64_t *end)
{
    uint8_t notes[MAX_NOTE_BYTES];
    const uint8_t *id = NULL;
    size_t id_bytes = 0;
    for (size_t i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment;
        if (!read_at(file, header->e_phoff + i * sizeof segment, &segment, sizeof segment)) {
            return false;
        }
        size_t bytes = segment.p_filesz < sizeof notes ? segment.p_filesz : sizeof notes;
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X)) {
            *lowest = *end == 0 ? segment.p_vaddr : *lowest;
            *end = segment.p_vaddr + segment.p_memsz;
        } else if (segment.p_type == PT_NOTE && !id &&
                   read_at(file, segment.p_offset, notes, bytes)) {
            id = elf_notes_build_id(notes, bytes, segment.p_align, &id_bytes);
        }
    }
    struct stat status;
    struct file_stamp stamp;
    if (!id && fstat(file, &status) == 0) {
        stamp = file_stamp_of(&status);
        id = (const uint8_t *)&stamp;
        id_bytes = sizeof stamp;
    }
    id_bytes = id_bytes < BUILD_ID_MAX_BYTES ? id_bytes : BUILD_ID_MAX_BYTES;
    return id && module->build_id_bytes == id_bytes && memcmp(module->build_id, id, id_bytes) == 0;
}

static bool find_sections(int file, const Elf64_Ehdr *header, struct arena *arena,
                          Elf64_Shdr *symbols, Elf64_Shdr *strings)
{
    size_t count = header->e_shnum < MAX_SECTIONS ? header->e_shnum : MAX_SECTIONS;
    Elf64_Shdr *sections = count > 0 ? arena_take(arena, count * sizeof *sections) : NULL;
    if (!sections || !read_at(file, header->e_shoff, sections, count * sizeof *sections)) {
        return false;
    }
    const Elf64_Shdr *best = NULL;
    for (size_t i = 0; i < count; i++) {
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !best)) {
            best = &sections[i];
        }
    }
    if (!best || best->sh_link >= count) {
        return false;
    }
    *symbols = *best;
    *strings = sections[best->sh_link];
    return true;
}

static void add_symbol(struct symbol_table *table, uint32_t *count, const Elf64_Sym *entry)
{
    unsigned type = ELF64_ST_TYPE(entry->st_info);
    uint64_t start = entry->st_value - table->lowest;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC) || entry->st_shndx == SHN_UNDEF ||
        entry->st_size == 0 || entry->st_size > UINT32_MAX || start > UINT32_MAX ||
        start >> table->bucket_shift >= table->bucket_count) {
        return;
    }
    uint32_t *bucket = &table->buckets[start >> table->bucket_shift];
    struct symbol *symbol = &table->symbols[++*count];
    *symbol = (struct symbol){(uint32_t)start, (uint32_t)entry->st_size, entry->st_name, *bucket};
    *bucket = *count;
    table->longest = symbol->bytes > table->longest ? symbol->bytes : table->longest;
}

static bool read_symbols(struct symbol_table *table, int file, const Elf64_Shdr *section)
{
    Elf64_Sym entries[SYMBOLS_PER_READ];
    size_t total = section->sh_size / sizeof entries[0];
    uint32_t count = 0;
    for (size_t first = 0; first < total; first += SYMBOLS_PER_READ) {
        size_t batch = total - first < SYMBOLS_PER_READ ? total - first : SYMBOLS_PER_READ;
        uint64_t offset = section->sh_offset + first * sizeof entries[0];
        if (!read_at(file, offset, entries, batch * sizeof entries[0])) {
            return false;
        }
        for (size_t i = 0; i < batch; i++) {
            add_symbol(table, &count, &entries[i]);
        }
    }
    return true;
}

bool symbol_table_read(struct symbol_table *table, int file, const struct recorded_module *module,
                       struct arena *arena)
{
    Elf64_Ehdr header;
    Elf64_Shdr symbols;
    Elf64_Shdr strings;
    uint64_t end = 0;
    struct symbol_table read = {0};
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 ||
        !read_segments(file, &header, module, &read.lowest, &end) ||
        !find_sections(file, &header, arena, &symbols, &strings) ||
        symbols.sh_size / sizeof(Elf64_Sym) > MAX_SYMBOLS) {
        return false;
    }
    size_t count = symbols.sh_size / sizeof(Elf64_Sym);
    read.bucket_count = count / SYMBOLS_PER_BUCKET + 2;
    while ((end - read.lowest) >> read.bucket_shift >= read.bucket_count) {
        read.bucket_shift++;
    }
    read.symbols = arena_take(arena, (count + 1) * sizeof *read.symbols);
    read.buckets = arena_take(arena, read.bucket_count * sizeof *read.buckets);
    read.strings_offset = strings.sh_offset;
    read.strings_bytes = strings.sh_size;
    if (!read.symbols || !read.buckets || !read_symbols(&read, file, &symbols)) {
        return false;
    }
    *table = read;
    return true;
}

const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    uint64_t offset = address - table->lowest;
    if (offset >> table->bucket_shift >= table->bucket_count) {
        return NULL;
    }
    size_t first = offset > table->longest ? (offset - table->longest) >> table->bucket_shift : 0;
    for (size_t bucket = (offset >> table->bucket_shift) + 1; bucket-- > first;) {
        for (uint32_t i = table->buckets[bucket]; i != 0; i = table->symbols[i].next) {
            if (offset - table->symbols[i].start < table->symbols[i].bytes) {
                return &table->symbols[i];
            }
        }
    }
    return NULL;
}

static bool read_name(const struct symbol_table *table, int file, const struct symbol *symbol,
                      char *name, size_t capacity)
{
    uint64_t offset = table->strings_offset + symbol->name;
    size_t bytes = symbol->name < table->strings_bytes ? table->strings_bytes - symbol->name : 0;
    bytes = bytes < capacity - 1 ? bytes : capacity - 1;
    size_t first = bytes < FIRST_NAME_BYTES ? bytes : FIRST_NAME_BYTES;
    name[bytes] = '\0';
    return read_at(file, offset, name, first) && name[0] != '\0' &&
           (memchr(name, '\0', first) ||
            read_at(file, offset + first, name + first, bytes - first));
}

bool symbol_table_name(const struct symbol_table *table, int file, const struct symbol *symbol,
                       char *name, size_t capacity)
{
    if (!read_name(table, file, symbol, name, capacity)) {
        return false;
    }
    size_t aliases = 0;
    for (uint32_t i = symbol->next; i != 0 && aliases < MAX_ALIASES; i = table->symbols[i].next) {
        const struct symbol *other = &table->symbols[i];
        char alias[FIRST_NAME_BYTES];
        if (name[0] != '_' || name[1] == 'Z') {
            break;
        }
        if (other->start == symbol->start && other->bytes == symbol->bytes && ++aliases &&
            read_name(table, file, other, alias, sizeof alias) &&
            strspn(alias, "_") < strspn(name, "_") && strlen(alias) < capacity) {
            memcpy(name, alias, strlen(alias) + 1);
        }
    }
    return true;
}
