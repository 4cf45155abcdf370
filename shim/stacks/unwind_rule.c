/* libunwind is asked to take one step in a simulated process, whose registers and stack hold
 * symbols: numbers far apart, and far from any address. Each result is then some symbol plus an
 * offset, which is the rule. Its own stack walkers are of no use inside malloc: they allocate,
 * take the loader's lock, and remember rules past dlclose. */
#include "shim/stacks/unwind_rule.h"

#include "shim/base/readable.h"
#include "shim/record/warnings.h"
#include "shim/stacks/unwind_library.h"
#include "shim/stacks/unwind_memory.h"

#include <string.h>

#if defined(__x86_64__)
#define FRAME_POINTER UNW_X86_64_RBP
#define INSTRUCTION_POINTER UNW_X86_64_RIP
#define LINK_REGISTER (-1)
#define SPARE_REGISTER UNW_X86_64_RBX
#elif defined(__aarch64__)
#define FRAME_POINTER UNW_AARCH64_X29
#define INSTRUCTION_POINTER UNW_AARCH64_PC
#define LINK_REGISTER UNW_AARCH64_X30
#define SPARE_REGISTER UNW_AARCH64_X19
#endif

#define FIRST_SYMBOL (1ULL << 62)
#define SYMBOL_SHIFT 32
#define MAX_LOADS 16
#define TESTED_PAGES 256

enum {
    SYMBOL_STACK_POINTER,
    SYMBOL_FRAME_POINTER,
    SYMBOL_LINK_REGISTER,
    SYMBOL_SPARE_REGISTER,
    SYMBOL_OTHER_REGISTER,
    SYMBOL_FIRST_LOAD,
};

/* .eh_frame_hdr, in the encoding that every linker uses. */
struct unwind_index {
    uint8_t version_and_encodings[4];
    int32_t frames_offset;
    uint32_t count;
    struct unwind_index_entry {
        int32_t function_offset;
        int32_t frame_offset;
    } entries[];
};

struct query {
    const struct module *module;
    uintptr_t address;
    uintptr_t readable_pages[2]; /* the latest two, since a rule is read from two places in turn */
    size_t load_count;
    unw_word_t loaded_from[MAX_LOADS];
};

static struct unwind_library library;
static unw_addr_space_t space;

static unw_word_t symbol(size_t number)
{
    return FIRST_SYMBOL + ((unw_word_t)number << SYMBOL_SHIFT);
}

static uint64_t nearest_symbol(unw_word_t value)
{
    return (value - FIRST_SYMBOL + (1ULL << (SYMBOL_SHIFT - 1))) >> SYMBOL_SHIFT;
}

/* A page of a module that is never unloaded is tested once, until the host protects any page. */
static bool page_is_readable(const struct module *module, uintptr_t page)
{
    static struct tested_page {
        uintptr_t page;
        uint32_t protections;
    } tested[TESTED_PAGES];
    if (!module->permanent || page < module->start || page >= module->end) {
        return readable_at(page);
    }
    struct tested_page *entry = &tested[page / READABLE_PAGE_BYTES % TESTED_PAGES];
    uint32_t protections = unwind_memory_protections;
    if (entry->page == page && entry->protections == protections) {
        return true;
    }
    if (!readable_at(page)) {
        return false;
    }
    *entry = (struct tested_page){page, protections};
    return true;
}

/* A wrong table can lead anywhere, and a module may have gaps between its segments. */
static bool can_read(struct query *query, uintptr_t address)
{
    uintptr_t page = address & ~(READABLE_PAGE_BYTES - 1);
    uintptr_t *known = query->readable_pages;
    if (page != 0 && (page == known[0] || page == known[1])) {
        return true;
    }
    if (!page_is_readable(query->module, page)) {
        return false;
    }
    known[1] = known[0];
    known[0] = page;
    return true;
}

static int read_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                       void *argument)
{
    (void)unused;
    struct query *query = argument;
    if (write) {
        return -UNW_EINVAL;
    }
    if (address < FIRST_SYMBOL / 2) {
        if (!can_read(query, address) || !can_read(query, address + sizeof *value - 1)) {
            return -UNW_EINVAL;
        }
        memcpy(value, (const void *)address, sizeof *value);
        return 0;
    }
    size_t load = 0;
    while (load < query->load_count && query->loaded_from[load] != address) {
        load++;
    }
    if (load == MAX_LOADS) {
        return -UNW_EINVAL;
    }
    query->loaded_from[load] = address;
    query->load_count += load == query->load_count;
    *value = symbol(SYMBOL_FIRST_LOAD + load);
    return 0;
}

static int read_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                         void *argument)
{
    (void)unused;
    const struct query *query = argument;
    if (number == INSTRUCTION_POINTER) {
        *value = query->address;
    } else if (number == UNW_REG_SP) {
        *value = symbol(SYMBOL_STACK_POINTER);
    } else if (number == LINK_REGISTER) {
        *value = symbol(SYMBOL_LINK_REGISTER);
    } else if (number == SPARE_REGISTER) {
        *value = symbol(SYMBOL_SPARE_REGISTER);
    } else {
        *value = symbol(number == FRAME_POINTER ? SYMBOL_FRAME_POINTER : SYMBOL_OTHER_REGISTER);
    }
    return write ? -UNW_EINVAL : 0;
}

/* libunwind's own search would make eight calls back for each entry that it looks at. */
static const struct unwind_index_entry *entry_for(const struct unwind_index *index,
                                                  uintptr_t address)
{
    int64_t offset = (int64_t)(address - (uintptr_t)index);
    const struct unwind_index_entry *entry = index->entries;
    for (uint32_t count = index->count; count > 1; count -= count / 2) {
        entry += entry[count / 2].function_offset <= offset ? count / 2 : 0;
    }
    return entry;
}

static const struct unwind_index *index_of(const struct module *module)
{
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    const struct unwind_index *index = (const struct unwind_index *)module->unwind_index;
    bool is_usual = index && memcmp(index->version_and_encodings, usual, sizeof usual) == 0;
    return is_usual && index->count > 0 ? index : NULL;
}

uintptr_t unwind_function_start(const struct module *module, uintptr_t address)
{
    const struct unwind_index *index = index_of(module);
    return index ? (uintptr_t)index + (uintptr_t)entry_for(index, address)->function_offset
                 : address;
}

/* UNW_ENOINFO would set libunwind guessing, so every failure is UNW_ESTOPUNWIND. */
static int find_procedure(unw_addr_space_t unused, unw_word_t address, unw_proc_info_t *procedure,
                          int needs_unwind_info, void *argument)
{
    (void)unused;
    const struct module *module = ((const struct query *)argument)->module;
    const struct unwind_index *index = index_of(module);
    if (!index || address < module->start || address >= module->end) {
        return -UNW_ESTOPUNWIND;
    }
    unw_dyn_info_t table = {
        .start_ip = module->start,
        .end_ip = module->end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)index,
                  .table_data = (uintptr_t)entry_for(index, address),
                  .table_len = 1},
    };
    int result =
        library.search_table(space, address, &table, procedure, needs_unwind_info, argument);
    return result < 0 ? -UNW_ESTOPUNWIND : 0;
}

static void release_procedure(unw_addr_space_t unused, unw_proc_info_t *procedure, void *argument)
{
    (void)unused;
    (void)procedure;
    (void)argument;
}

static int find_registered_code(unw_addr_space_t unused, unw_word_t *list, void *argument)
{
    (void)unused;
    (void)argument;
    *list = 0;
    return -UNW_ENOINFO;
}

/* Done on first use, since it touches twenty pages. */
static bool prepare_space(void)
{
    static unw_accessors_t accessors = {
        .find_proc_info = find_procedure,
        .put_unwind_info = release_procedure,
        .get_dyn_info_list_addr = find_registered_code,
        .access_mem = read_memory,
        .access_reg = read_register,
    };
    static bool has_failed;
    if (!space && !has_failed) {
        space = unwind_library_load(&library) ? library.create_address_space(&accessors, 0) : NULL;
        has_failed = !space;
        if (space) {
            library.set_caching_policy(space, UNW_CACHE_NONE);
        }
    }
    if (!space) {
        static struct warning unusable;
        warning_repeat_loss(&unusable, 1, "stacks", "*_stacks",
                            "call stacks are cut short, because libunwind could not be set up");
    }
    return space != NULL;
}

/* `caller_stack` is the caller's stack pointer, or 0 while that itself is being converted. */
static bool to_rule_value(const struct query *query, unw_word_t value, unw_word_t caller_stack,
                          struct unwind_value *result)
{
    uint64_t load = nearest_symbol(value) - SYMBOL_FIRST_LOAD;
    result->loaded = load < query->load_count && value == symbol(SYMBOL_FIRST_LOAD + load);
    if (result->loaded) {
        value = query->loaded_from[load];
    }
    uint64_t number = nearest_symbol(value);
    if (result->loaded && caller_stack != 0 && number == nearest_symbol(caller_stack)) {
        result->base = UNWIND_CALLER_STACK_POINTER;
        result->offset = (int32_t)(value - caller_stack);
        return true;
    }
    result->offset = (int32_t)(value - symbol(number));
    if (number == SYMBOL_SPARE_REGISTER && caller_stack == 0) {
        result->base = UNWIND_SPARE_REGISTER;
        return true;
    }
    result->base = number == SYMBOL_STACK_POINTER ? UNWIND_STACK_POINTER : UNWIND_FRAME_POINTER;
    return number == SYMBOL_STACK_POINTER || number == SYMBOL_FRAME_POINTER;
}

static bool is_plain(const struct unwind_rule *rule)
{
    const struct unwind_value *frame = &rule->frame_pointer;
    bool keeps_frame = !frame->loaded && frame->base == UNWIND_FRAME_POINTER && frame->offset == 0;
    return !rule->stack_pointer.loaded && rule->stack_pointer.base != UNWIND_SPARE_REGISTER &&
           rule->return_address.base == UNWIND_CALLER_STACK_POINTER &&
           (keeps_frame || frame->base == UNWIND_CALLER_STACK_POINTER);
}

static int16_t spare_offset_of(unw_cursor_t *cursor, const struct query *query, unw_word_t stack)
{
    unw_word_t spare;
    struct unwind_value saved;
    if (library.read_register(cursor, SPARE_REGISTER, &spare) != 0) {
        return UNWIND_SPARE_LOST;
    }
    if (spare == symbol(SYMBOL_SPARE_REGISTER)) {
        return 0;
    }
    bool is_saved = to_rule_value(query, spare, stack, &saved) && saved.loaded &&
                    saved.base == UNWIND_CALLER_STACK_POINTER && saved.offset < 0 &&
                    saved.offset >= INT16_MIN;
    return (int16_t)(is_saved ? saved.offset : UNWIND_SPARE_LOST);
}

/* A library's _init has no table on x86-64, and perfshim patches the library from inside it. */
static struct unwind_rule rule_without_table(struct query *query)
{
#if defined(__x86_64__)
    static const char end_of_init[] = "\x48\x83\xc4\x08\xc3"; /* add $8, %rsp; ret */
    uintptr_t next = query->address + 1;
    if (can_read(query, next) && can_read(query, next + strlen(end_of_init)) &&
        memcmp((const void *)next, end_of_init, strlen(end_of_init)) == 0) {
        return (struct unwind_rule){
            .kind = UNWIND_PLAIN,
            .stack_pointer = {.base = UNWIND_STACK_POINTER, .offset = 16},
            .return_address = {.base = UNWIND_CALLER_STACK_POINTER, .offset = -8, .loaded = true},
            .frame_pointer = {.base = UNWIND_FRAME_POINTER},
        };
    }
#endif
    (void)query;
    return (struct unwind_rule){.kind = UNWIND_UNKNOWN};
}

struct unwind_rule unwind_rule_at(const struct module *module, uintptr_t address)
{
    /* Static, to spare the host's stack. */
    static unw_cursor_t cursor;
    static struct query query;
    query = (struct query){.module = module, .address = address};
    struct unwind_rule rule = {.kind = UNWIND_UNKNOWN};
    bool started = prepare_space() && library.start_cursor(&cursor, space, &query) == 0;
    int step = started ? library.step(&cursor) : -1;
    if (step == 0) {
        rule.kind = UNWIND_OUTERMOST;
    }
    unw_word_t stack;
    unw_word_t frame;
    unw_word_t returns_to;
    if (step > 0 && library.read_register(&cursor, UNW_REG_SP, &stack) == 0 &&
        library.read_register(&cursor, FRAME_POINTER, &frame) == 0 &&
        library.read_register(&cursor, UNW_REG_IP, &returns_to) == 0 &&
        to_rule_value(&query, stack, 0, &rule.stack_pointer) &&
        to_rule_value(&query, frame, stack, &rule.frame_pointer)) {
        rule.spare_offset = spare_offset_of(&cursor, &query, stack);
        if (returns_to == symbol(SYMBOL_LINK_REGISTER)) {
            rule.kind = UNWIND_LINKED;
        } else if (to_rule_value(&query, returns_to, stack, &rule.return_address) &&
                   rule.return_address.loaded) {
            rule.kind = is_plain(&rule) ? UNWIND_PLAIN : UNWIND_GENERAL;
        }
    }
    return rule.kind == UNWIND_UNKNOWN ? rule_without_table(&query) : rule;
}
