#include "shim/stacks/unwind_entries.h"

#include "shim/base/lock.h"
#include "shim/base/memory.h"
#include "shim/hooks/hook_return.h"
#include "shim/record/warnings.h"

#include <errno.h>

#define MAX_ENTRIES (1U << 20)
#define ENTRIES_PER_BATCH 256

struct lookup unwind_entries;

static struct lock lock;
static struct unwind_entry *spare_entries;
static size_t spare_entry_count;

static const struct unwind_entry generated_code = {.rule.kind = UNWIND_UNKNOWN};

static const struct unwind_entry *create_entry(const struct unwind_entry *wanted)
{
    if (spare_entry_count == 0 && unwind_entries.count < MAX_ENTRIES) {
        spare_entries = memory_take(ENTRIES_PER_BATCH * sizeof *spare_entries);
        spare_entry_count = spare_entries ? ENTRIES_PER_BATCH : 0;
    }
    if (spare_entry_count == 0) {
        static struct warning too_many;
        warning_repeat_loss(&too_many, 1, "stacks", "*_stacks",
                            "past the cap of %u call sites, frames count as (generated code)",
                            MAX_ENTRIES);
        return NULL;
    }
    struct unwind_entry *entry = &spare_entries[--spare_entry_count];
    entry->address = wanted->address;
    entry->module = wanted->module;
    entry->rule = hook_return_is_stub(entry->address)
                      ? (struct unwind_rule){.kind = UNWIND_STUB}
                      : unwind_rule_at(entry->module, entry->address);
    entry->is_own = entry->module->own;
    entry->is_simple = entry->module->permanent && entry->rule.kind == UNWIND_PLAIN &&
                       entry->rule.stack_pointer.base == UNWIND_STACK_POINTER;
    lookup_add(&unwind_entries, unwind_entry_hash(entry->address), entry);
    return entry;
}

COLD static const struct unwind_entry *add_entry(const struct unwind_entry *wanted)
{
    if (!lock_take(&lock, LOCK_UNWIND_ENTRIES)) {
        return &generated_code;
    }
    int saved_errno = errno;
    const struct unwind_entry *entry = lookup_find(
        &unwind_entries, unwind_entry_hash(wanted->address), unwind_entry_matches, wanted);
    if (!entry) {
        entry = create_entry(wanted);
    }
    errno = saved_errno;
    lock_release(&lock);
    return entry ? entry : &generated_code;
}

const struct unwind_entry *unwind_entry_in_other_module(uintptr_t address)
{
    struct unwind_entry wanted = {.address = address, .module = modules_find(address)};
    if (!wanted.module) {
        return &generated_code;
    }
    const struct unwind_entry *entry =
        lookup_find(&unwind_entries, unwind_entry_hash(address), unwind_entry_matches, &wanted);
    return entry ? entry : add_entry(&wanted);
}
