#include "collectors/heap/unseen_allocators.h"

#include "collectors/heap/anonymous_rss.h"
#include "collectors/heap/heap_estimates.h"
#include "collectors/heap/heap_total.h"
#include "report/core/base/numbers.h"
#include "shim/base/loader.h"
#include "shim/base/memory.h"
#include "shim/base/proc_file.h"
#include "shim/hooks/hook.h"
#include "shim/record/warnings.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* A jemalloc that is linked in and never used maps a few MiB as it starts. */
#define LEAST_ARENA_BYTES ((int64_t)16 << 20)
#define LEAST_UNEXPLAINED_BYTES ((int64_t)32 << 20)
#define MAX_MAPPING_BYTES ((size_t)1 << 47) /* the kernel refuses more */
#define MAX_ARENA_MODULES 8
#define MODULE_NAME_BYTES 64
#define GO_BUILD_ID_NOTE 4

#define INCOMPLETE_HEAP                                                                   \
    "heap* *.heap_* memory_history lines.at_peak_bytes lines.kept_bytes threads.*_bytes " \
    "*.allocations *.frees"

/* Each is known by a symbol that it exports. */
static struct runtime {
    struct hook_elf_name mark;
    const char *objects;
    /* It exits through libc, so the loss can wait until its heap is known to be of some size. */
    bool is_weighed_at_exit;
} runtimes[] = {
    {{.text = "crosscall2"}, "Go's objects", false},
    {{.text = "_Py_DecRefShared"}, "the objects of free-threaded Python", false},
    {{.text = "JVM_GC"}, "Java's objects", true},
    {{.text = "_ZN2v82V810GetVersionEv"}, "JavaScript's objects", true},
};
static const struct runtime *const go_runtime = &runtimes[0];

static _Atomic(const struct runtime *) runtime_to_weigh;
/* By module, since one process can hold several allocators that it never uses. Modules past the
 * last entry share it. */
static struct arenas {
    _Atomic(const struct link_map *) module;
    _Atomic int64_t bytes;
} arenas[MAX_ARENA_MODULES];
/* The most anonymous memory that the modules' data and all mappings so far can account for. */
static _Atomic int64_t explained_bytes;

/* Only the first is reported: one is enough to make the figures incomplete. */
static struct {
    _Atomic(const char *) what;
    char module[MODULE_NAME_BYTES];
} unseen;

static void write_loss(void)
{
    warning_add_loss("heap", INCOMPLETE_HEAP, "the heap's figures leave out %s%s; %s", unseen.what,
                     unseen.module, HEAP_LIMIT_ADVICE);
}

/* The name of `module`, which may be NULL, ends the phrase `what`. */
static void report(const char *what, const struct link_map *module)
{
    const char *none = NULL;
    if (!heap_is_tracked() || !atomic_compare_exchange_strong(&unseen.what, &none, what)) {
        return;
    }
    if (module) {
        const char *slash = strrchr(module->l_name, '/');
        const char *name = slash ? slash + 1 : module->l_name;
        name = *name ? name : "the program";
        memcpy(unseen.module, name, strnlen(name, sizeof unseen.module - 1));
    }
    write_loss();
}

static struct arenas *arenas_of(const struct link_map *module)
{
    struct arenas *entry = arenas;
    for (; entry < &arenas[MAX_ARENA_MODULES - 1]; entry++) {
        const struct link_map *owner = NULL;
        if (atomic_compare_exchange_strong(&entry->module, &owner, module) || owner == module) {
            break;
        }
    }
    return entry;
}

static void add_arena(const struct link_map *module, int64_t bytes)
{
    if (atomic_fetch_add(&arenas_of(module)->bytes, bytes) + bytes >= LEAST_ARENA_BYTES) {
        report("an allocator that is built into ", module);
    }
}

/* A general allocator gives pages back, and empties a thread's cache when the thread ends. */
static bool imports_like_an_allocator(const struct link_map *module)
{
    static _Atomic(const struct link_map *) last_refused;
    if (!module || module == last_refused) {
        return false;
    }
    struct hook_elf elf;
    hook_elf_read(&elf, module);
    if (hook_elf_has_slot(&elf, "madvise") && hook_elf_has_slot(&elf, "pthread_key_create")) {
        return true;
    }
    last_refused = module;
    return false;
}

/* Allocators map arenas that are writable at once, and far larger than they need yet, so they ask
 * for MAP_NORESERVE. Python's arenas, GCC's pages and the buffers of BLAS are mapped without it. */
void unseen_allocators_note_mapping(const void *caller, size_t bytes, int protection, int flags)
{
    if (bytes > MAX_MAPPING_BYTES) {
        return;
    }
    explained_bytes += (int64_t)bytes;
    int kind = flags & (MAP_TYPE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED | MAP_STACK);
    if (kind == (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE) &&
        protection == (PROT_READ | PROT_WRITE) && thread_locals.own_allocations == 0 &&
        !unseen.what && !next_allocator_holds(caller)) {
        const struct link_map *module = loader_map_of(caller);
        if (imports_like_an_allocator(module)) {
            add_arena(module, (int64_t)bytes);
        }
    }
}

static void before_mmap(struct hook_call *call)
{
    unseen_allocators_note_mapping(call->caller, call->arguments[1], (int)call->arguments[2],
                                   (int)call->arguments[3]);
}

static void before_mremap(struct hook_call *call)
{
    unseen_allocators_note_mapping(call->caller, call->arguments[2], PROT_NONE, 0);
}

/* Nothing but an allocator moves the break. glibc's own calls do not come here. */
static void before_sbrk(struct hook_call *call)
{
    const struct link_map *module = loader_map_of(call->caller);
    if (module && call->arguments[0] != 0 && !next_allocator_holds(call->caller)) {
        add_arena(module, (intptr_t)call->arguments[0]);
    }
}

static void before_dlmopen(struct hook_call *call)
{
    if ((Lmid_t)call->arguments[0] != LM_ID_BASE && thread_locals.own_allocations == 0) {
        report("the allocator of another dlmopen namespace", NULL);
    }
}

static bool has_go_note(const struct hook_module *module, const Elf64_Phdr *segment)
{
    const char *notes = (const char *)(module->info->dlpi_addr + segment->p_vaddr);
    size_t padding = segment->p_align == 8 ? 7 : 3;
    for (size_t offset = 0; offset + sizeof(Elf64_Nhdr) + sizeof "Go" <= segment->p_memsz;) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)(notes + offset);
        if (note->n_type == GO_BUILD_ID_NOTE && memcmp(note + 1, "Go", sizeof "Go") == 0) {
            return hook_scope_segment(module, note) != NULL;
        }
        offset = (offset + sizeof *note + note->n_namesz + padding) & ~padding;
        offset = (offset + note->n_descsz + padding) & ~padding;
    }
    return false;
}

void unseen_allocators_note_module(const struct hook_module *module, const struct hook_elf *elf)
{
    for (size_t i = 0; i < module->info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W)) {
            explained_bytes += (int64_t)segment->p_memsz;
        } else if (segment->p_type == PT_NOTE &&
                   hook_scope_segment(module, (void *)(elf->base + segment->p_vaddr)) &&
                   has_go_note(module, segment)) {
            report(go_runtime->objects, NULL);
        }
    }
    for (const struct runtime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes);
         runtime++) {
        if (!hook_elf_definition(elf, &runtime->mark)) {
            continue;
        }
        if (runtime->is_weighed_at_exit) {
            runtime_to_weigh = runtime;
        } else {
            report(runtime->objects, NULL);
        }
    }
}

void unseen_allocators_start(void)
{
    static const struct hook hooks[] = {HOOK_BEFORE("sbrk", before_sbrk),
                                        HOOK_BEFORE("__sbrk", before_sbrk),
                                        HOOK_BEFORE("dlmopen", before_dlmopen)};
    static const struct hook mapping_hooks[] = {HOOK_BEFORE("mmap", before_mmap),
                                                HOOK_BEFORE("mmap64", before_mmap),
                                                HOOK_BEFORE("mremap", before_mremap)};
    static const struct hook_table table = {hooks, .count = COUNT_OF(hooks)};
    static const struct hook_table mapping_table = {mapping_hooks,
                                                    .count = COUNT_OF(mapping_hooks)};
    hook_register(&table);
    if (!collector_is_selected("mmap")) {
        hook_register(&mapping_table);
    }
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        runtimes[i].mark = hook_elf_name(runtimes[i].mark.text, NULL);
    }
}

void unseen_allocators_after_fork(void)
{
    if (unseen.what) {
        write_loss();
    }
}

/* The peak stands still while the heap is paused. */
static int64_t most_heap_bytes(void)
{
    return heap_is_sampled() ? heap_estimates_most_bytes()
                             : larger(heap_process_peak_bytes(), heap_process_live_bytes());
}

/* A runtime may have unmapped its heap by now, so this goes by the greatest RSS. */
static bool runtime_held_much(void)
{
    int64_t greatest = proc_file_status_bytes("VmHWM");
    int64_t files = proc_file_status_bytes("RssFile");
    return greatest != CELL_UNKNOWN && files != CELL_UNKNOWN &&
           greatest - files - most_heap_bytes() >= LEAST_UNEXPLAINED_BYTES;
}

/* Every term errs towards silence. The first reading is cheap, and usually settles it. Only glibc's
 * free memory can be told from the rest, by where it lies. */
static bool much_is_unexplained(void)
{
    int64_t allowed =
        most_heap_bytes() + explained_bytes + memory_mapped_bytes() + LEAST_UNEXPLAINED_BYTES;
    return next_allocator.has_glibc_headers && proc_file_status_bytes("RssAnon") >= allowed &&
           anonymous_rss_outside_glibc() >= allowed;
}

void unseen_allocators_check(void)
{
    struct rusage usage;
    if (unseen.what || most_heap_bytes() == CELL_UNKNOWN || getrusage(RUSAGE_SELF, &usage) != 0 ||
        usage.ru_maxrss < LEAST_UNEXPLAINED_BYTES >> 10) {
        return;
    }
    const struct runtime *runtime = runtime_to_weigh;
    if (runtime && runtime_held_much()) {
        report(runtime->objects, NULL);
    } else if (much_is_unexplained()) {
        report("resident memory that came from neither malloc nor mmap", NULL);
    }
}
