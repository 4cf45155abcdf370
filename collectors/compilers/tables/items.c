#include "collectors/compilers/tables/items.h"

#include "collectors/compilers/tables/source_path.h"
#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"
#include "report/core/symbols/demangle.h"
#include "shim/base/lock.h"
#include "shim/base/lookup.h"
#include "shim/output/private_stack.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/record/warnings.h"

#define MAX_COUNTED 262144
#define MAX_NAMED_OF_A_KIND 1000
#define MAX_ROWS 32768
#define MAX_NAME_BYTES 1024

struct item {
    struct item *older;
    enum item_kind kind;
    unsigned open; /* a recursive template counts its time once */
    int64_t start_ns;
    int64_t hits;
    int64_t total_ns;
    int64_t self_ns;
    char name[];
};

struct item_row {
    cell compiler;
    cell kind;
    cell name;
    cell hits;
    cell total_ns;
    cell self_ns;
    cell compiles;
    cell last_compile; /* no column: one compile can spell a header in two ways */
};

static const struct column columns[] = {
    {"compiler", "", "The compiler.", KEY_NAME(struct item_row, compiler)},
    {"kind", "", "header, template or function.", KEY_NAME(struct item_row, kind)},
    {"name", "",
     "Its name; a header's path is relative to the folder in which the run began. "
     "\"(other)\" sums those outside each compile's costliest 1000 of a kind.",
     KEY_NAME(struct item_row, name)},
    {"hits", "", "Times that it was included, instantiated or given to a run of passes.",
     SUM_OF(struct item_row, hits)},
    {"total_ns", "ns", "Its time, with that of the items inside it.",
     SUM_OF(struct item_row, total_ns)},
    {"self_ns", "ns", "Its time without them.", SUM_OF(struct item_row, self_ns)},
    {"compiles", "", "Compiles in which it has a row.", SUM_OF(struct item_row, compiles)},
};

static const struct table_declaration tables[] = {
    {"compile_items", "A row for each header, template and function that took a compiler's time.",
     COLUMNS(columns), .order = "-total_ns", .keep = "hits",
     .hints = "counters passes; at-exit *; words kind header template function"},
};

static struct row_store item_store = {
    "passes",
    ROWS_OF(struct item_row, tables),
    .key_cells = 3,
    .max_rows = MAX_ROWS,
    .overflow_keeps = 2,
};
REGISTER(row_store, item_store);

static struct name_quota item_names = {"passes", "names of headers, templates and functions",
                                       .max_names = MAX_ROWS};

/* Guards the rows' values, and the count. */
static struct lock lock;
static cell compiles_recorded;

static struct item *find(struct items *items, enum item_kind kind, struct text_span name)
{
    uint64_t hash = hash_bytes(kind, name.start, name.length);
    struct item *item = hash_index_find(&items->index, hash, lookup_hash_suffices, NULL);
    if (item) {
        return item;
    }
    if (items->index.count == MAX_COUNTED) {
        static struct warning warning;
        warning_repeat_loss(&warning, 1, "passes", "compile_items",
                            "past %d items in one compile, a new one is not timed", MAX_COUNTED);
        return NULL;
    }
    bool is_cut = name.length > MAX_NAME_BYTES;
    size_t length = is_cut ? MAX_NAME_BYTES : name.length;
    item = arena_take(&items->arena, sizeof *item + length + sizeof "...");
    if (!item || !hash_index_add(&items->index, &items->arena, hash, item)) {
        return NULL;
    }
    *item = (struct item){items->newest, kind, .open = 0};
    strcpy(mempcpy(item->name, name.start, length), is_cut ? "..." : "");
    items->newest = item;
    return item;
}

void items_advance(struct items *items, int64_t now_ns)
{
    if (items->depth > 0) {
        items->open[items->depth - 1]->self_ns += now_ns - items->now_ns;
    }
    items->now_ns = now_ns;
}

struct item *items_enter(struct items *items, enum item_kind kind, struct text_span name)
{
    if (items->depth == ITEMS_MAX_OPEN) {
        static struct warning too_deep;
        warning_repeat_loss(&too_deep, 1, "passes", "compile_items",
                            "items more than %d deep count as part of the one around them",
                            ITEMS_MAX_OPEN);
        return NULL;
    }
    struct item *item = find(items, kind, name);
    if (item) {
        item->hits++;
        item->start_ns = item->open++ == 0 ? items->now_ns : item->start_ns;
        items->open[items->depth++] = item;
    }
    return item;
}

void items_leave(struct items *items, struct item *item)
{
    for (size_t i = items->depth; i-- > 0;) {
        if (items->open[i] == item) {
            ASSERT(item->open > 0);
            items->depth--;
            memmove(&items->open[i], &items->open[i + 1], (items->depth - i) * sizeof(void *));
            item->total_ns += --item->open == 0 ? items->now_ns - item->start_ns : 0;
            return;
        }
    }
}

void items_add(struct items *items, enum item_kind kind, struct text_span name, int64_t wall_ns)
{
    struct item *item = find(items, kind, name);
    if (item) {
        item->hits++;
        item->total_ns += wall_ns;
        item->self_ns += wall_ns;
    }
}

/* The smallest time, to within an eighth, that at most MAX_NAMED_OF_A_KIND items reach. */
static int64_t least_named_ns(const struct items *items, enum item_kind kind)
{
    for (int64_t least_ns = 0;; least_ns += least_ns / 8 + 4096) {
        size_t count = 0;
        for (const struct item *item = items->newest; item && count <= MAX_NAMED_OF_A_KIND;
             item = item->older) {
            count += item->kind == kind && item->total_ns >= least_ns;
        }
        if (count <= MAX_NAMED_OF_A_KIND) {
            return least_ns;
        }
    }
}

static const char *shown_name(const struct item *item, char buffer[PATH_MAX])
{
    if (item->kind == ITEM_HEADER) {
        source_path_of_header(item->name, buffer);
        return buffer;
    }
    bool is_mangled =
        item->kind == ITEM_FUNCTION && demangle(item->name, buffer, 2 * (size_t)MAX_NAME_BYTES);
    return is_mangled ? buffer : item->name;
}

static void add_row(cell compiler, const struct item *item, const char *name)
{
    static const char *const kinds[ITEM_KINDS] = {"header", "template", "function"};
    cell key[] = {compiler, names_string(NULL, kinds[item->kind]), names_string(&item_names, name)};
    struct item_row *row = rows_find_shared(&item_store, key);
    if (row) {
        row->hits += item->hits;
        row->total_ns += item->total_ns;
        row->self_ns += item->self_ns;
        row->compiles += row->last_compile != compiles_recorded;
        row->last_compile = compiles_recorded;
    }
}

static void record_kind(const struct items *items, cell compiler, enum item_kind kind)
{
    int64_t least_ns = least_named_ns(items, kind);
    struct item others = {.kind = kind};
    for (const struct item *item = items->newest; item; item = item->older) {
        if (item->kind == kind && item->total_ns >= least_ns) {
            char buffer[PATH_MAX];
            add_row(compiler, item, shown_name(item, buffer));
        } else if (item->kind == kind) {
            /* They may lie inside each other, so only their own times add up. */
            others.hits += item->hits;
            others.total_ns = others.self_ns += item->self_ns;
        }
    }
    if (others.hits > 0) {
        add_row(compiler, &others, "(other)");
    }
}

struct recording_job {
    const struct items *items;
    cell compiler;
};

/* Runs on the private stack, since demangling needs a large one. */
static void record_job(void *context)
{
    const struct recording_job *job = context;
    if (lock_take(&lock, LOCK_COLLECTOR)) {
        compiles_recorded++;
        for (enum item_kind kind = 0; kind < ITEM_KINDS; kind++) {
            record_kind(job->items, job->compiler, kind);
        }
        lock_release(&lock);
    }
}

void items_record(struct items *items, name_id compiler)
{
    while (items->depth > 0) {
        items_leave(items, items->open[items->depth - 1]);
    }
    if (items->newest) {
        run_on_private_stack(record_job, &(struct recording_job){items, compiler});
    }
    arena_release(&items->arena);
    items->index = (struct hash_index){0};
    items->newest = NULL;
}
