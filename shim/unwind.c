#include "shim/unwind.h"

#include "report/core/hash.h"
#include "shim/compiler.h"
#include "shim/lock.h"
#include "shim/lookup.h"
#include "shim/memory.h"
#include "shim/readable.h"
#include "shim/unwind_rule.h"

#define PAGE_BYTES ((uintptr_t)4096)
#define WORD_BYTES sizeof(uintptr_t)

/* A wider gap between two frames is taken for a change of stack. */
#define MAX_GAP_BYTES (64 * PAGE_BYTES)

#define MAX_SITES (1U << 20)
#define SITES_PER_BATCH 256

/* Bounds a walk through frames that are left out. */
#define MAX_HIDDEN_FRAMES 256

#if defined(__aarch64__)
/* Pointer authentication signs return addresses in their upper bits. */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1)
#else
#define CODE_ADDRESS_MASK UINTPTR_MAX
#endif

struct registers {
    uintptr_t address;
    uintptr_t stack;
    uintptr_t frame;
};

struct site {
    uintptr_t address;
    const struct module *module;
    struct unwind_rule rule;
};

static struct lock lock;
static struct lookup sites;
static struct site *spare_sites;
static size_t spare_site_count;

static const struct site generated_code = {.rule.kind = UNWIND_UNKNOWN};

bool unwind_start(void)
{
    modules_start();
    return unwind_rule_start();
}

static inline uint64_t site_hash(uintptr_t address)
{
    return address * 0x9e3779b97f4a7c15ULL >> 32;
}

/* A permanent module's addresses can never be another's, so its sites match whatever is wanted. */
static inline bool site_matches(const void *item, const void *key)
{
    const struct site *site = item;
    const struct site *wanted = key;
    return site->address == wanted->address &&
           (site->module->permanent || site->module == wanted->module);
}

static const struct site *create_site(const struct site *wanted)
{
    if (spare_site_count == 0 && sites.count < MAX_SITES) {
        spare_sites = memory_take(SITES_PER_BATCH * sizeof *spare_sites);
        spare_site_count = spare_sites ? SITES_PER_BATCH : 0;
    }
    if (spare_site_count == 0) {
        return NULL;
    }
    struct site *site = &spare_sites[--spare_site_count];
    site->address = wanted->address;
    site->module = wanted->module;
    site->rule = unwind_rule_at(site->module, site->address);
    lookup_add(&sites, site_hash(site->address), site);
    return site;
}

COLD static const struct site *add_site(const struct site *wanted)
{
    if (!lock_take(&lock)) {
        return &generated_code;
    }
    int saved_errno = errno;
    const struct site *site = lookup_find(&sites, site_hash(wanted->address), site_matches, wanted);
    if (!site) {
        site = create_site(wanted);
    }
    errno = saved_errno;
    lock_release(&lock);
    return site ? site : &generated_code;
}

__attribute__((noinline)) static const struct site *site_in_other_module(uintptr_t address)
{
    struct site wanted = {.address = address, .module = modules_find(address)};
    if (!wanted.module) {
        return &generated_code;
    }
    const struct site *site = lookup_find(&sites, site_hash(address), site_matches, &wanted);
    return site ? site : add_site(&wanted);
}

/* `loaded` is a module that this walk has found to be still loaded, or NULL. */
static inline const struct site *site_at(uintptr_t address, const struct module *loaded)
{
    struct site wanted = {.address = address, .module = loaded};
    const struct site *site = lookup_find(&sites, site_hash(address), site_matches, &wanted);
    return LIKELY(site) ? site : site_in_other_module(address);
}

static bool pages_are_readable(uintptr_t first, uintptr_t end)
{
    while (first < end && readable_at(first)) {
        first += PAGE_BYTES;
    }
    return first >= end;
}

/* Stretches the known range to `address`, or starts a new one there. */
COLD static bool learn_readable(struct unwind_memory *memory, uintptr_t address)
{
    uintptr_t page = address & ~(PAGE_BYTES - 1);
    if (!readable_at(page)) {
        return false;
    }
    uintptr_t start = memory->readable_start;
    uintptr_t end = start + memory->readable_bytes;
    if (page - end <= MAX_GAP_BYTES && pages_are_readable(end, page)) {
        end = page + PAGE_BYTES;
    } else if (start - page <= MAX_GAP_BYTES && pages_are_readable(page + PAGE_BYTES, start)) {
        start = page;
    } else {
        start = page;
        end = page + PAGE_BYTES;
    }
    *memory = (struct unwind_memory){start, end - start};
    return true;
}

static inline bool read_word(struct unwind_memory *memory, uintptr_t address, uintptr_t *word)
{
    address &= ~(WORD_BYTES - 1);
    if (UNLIKELY(address - memory->readable_start >= memory->readable_bytes) &&
        !learn_readable(memory, address)) {
        return false;
    }
    *word = *(const uintptr_t *)address;
    return true;
}

static inline uintptr_t inside_call(uintptr_t return_address)
{
    return (return_address & CODE_ADDRESS_MASK) - 1;
}

static inline bool step_plain(struct unwind_memory *memory, const struct unwind_rule *rule,
                              struct registers *at)
{
    uintptr_t base = rule->stack_pointer.base == UNWIND_STACK_POINTER ? at->stack : at->frame;
    uintptr_t stack = base + (uintptr_t)rule->stack_pointer.offset;
    uintptr_t returns_to;
    if (!read_word(memory, stack + (uintptr_t)rule->return_address.offset, &returns_to) ||
        (rule->frame_pointer.loaded &&
         !read_word(memory, stack + (uintptr_t)rule->frame_pointer.offset, &at->frame))) {
        return false;
    }
    at->stack = stack;
    at->address = inside_call(returns_to);
    return true;
}

static bool evaluate(struct unwind_memory *memory, const uintptr_t *bases,
                     const struct unwind_value *value, uintptr_t *result)
{
    *result = bases[value->base] + (uintptr_t)value->offset;
    return !value->loaded || read_word(memory, *result, result);
}

static bool step_general(struct unwind_memory *memory, const struct unwind_rule *rule,
                         struct registers *at)
{
    uintptr_t bases[UNWIND_BASES] = {at->stack, at->frame, 0};
    if (!evaluate(memory, bases, &rule->stack_pointer, &at->stack)) {
        return false;
    }
    bases[UNWIND_CALLER_STACK_POINTER] = at->stack;
    if (!evaluate(memory, bases, &rule->return_address, &at->address) ||
        !evaluate(memory, bases, &rule->frame_pointer, &at->frame)) {
        return false;
    }
    /* A signal saves the stack pointer, and the address of an instruction that has not yet run. */
    if (!rule->stack_pointer.loaded || rule->stack_pointer.base != UNWIND_STACK_POINTER) {
        at->address = inside_call(at->address);
    }
    return true;
}

/* The register may hold anything, so what was learnt in earlier walks is not trusted here: it may
 * have been a coroutine's stack. */
static bool step_by_frame_pointer(struct registers *at)
{
    uintptr_t last = at->frame + WORD_BYTES;
    if (at->frame - at->stack > MAX_GAP_BYTES || at->frame % WORD_BYTES != 0) {
        return false;
    }
    bool on_known_page = (last ^ (at->stack - 1)) < PAGE_BYTES;
    if (!on_known_page && !(readable_at(at->frame) && readable_at(last))) {
        return false;
    }
    const uintptr_t *record = (const uintptr_t *)at->frame;
    *at = (struct registers){inside_call(record[1]), last + WORD_BYTES, record[0]};
    return true;
}

/* By value, so that the caller's copy can stay in registers. An address of 0 ends the walk. */
__attribute__((noinline)) static struct registers
step_unusual(struct unwind_memory *memory, const struct unwind_rule *rule, struct registers at)
{
    bool stepped = rule->kind == UNWIND_GENERAL
                       ? step_general(memory, rule, &at)
                       : rule->kind == UNWIND_UNKNOWN && step_by_frame_pointer(&at);
    return stepped ? at : (struct registers){0};
}

static inline __attribute__((always_inline)) struct registers registers_here(void)
{
    struct registers here;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %0\n\tmov %%rsp, %1\n\tlea 0(%%rip), %2\n\tnop"
                     : "=r"(here.frame), "=r"(here.stack), "=r"(here.address));
#elif defined(__aarch64__)
    /* Clobbering the link register has the return address saved by this point. */
    __asm__ volatile("mov %0, x29\n\tmov %1, sp\n\tadr %2, ."
                     : "=r"(here.frame), "=r"(here.stack), "=r"(here.address)
                     :
                     : "x30");
#endif
    return here;
}

size_t unwind_walk(struct unwind_memory *memory, struct unwind_frame *frames, size_t capacity,
                   uint64_t *hash)
{
    struct registers at = registers_here();
    const struct module *loaded = NULL;
    uint64_t sequence = 0;
    size_t count = 0;
    size_t hidden = 0;
    while (count < capacity && at.address + 1 > PAGE_BYTES) {
        const struct site *site = site_at(at.address, loaded);
        const struct module *module = site->module;
        if (!module || !module->own) {
            frames[count++] = (struct unwind_frame){at.address, at.stack, module};
            sequence = hash_word(sequence, (uintptr_t)site);
            loaded = module && !module->permanent ? module : loaded;
        } else if (++hidden > MAX_HIDDEN_FRAMES) {
            break;
        }
        if (UNLIKELY(site->rule.kind != UNWIND_PLAIN)) {
            at = step_unusual(memory, &site->rule, at);
        } else if (!step_plain(memory, &site->rule, &at)) {
            break;
        }
    }
    *hash = sequence;
    return count;
}
