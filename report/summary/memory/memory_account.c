#include "report/summary/memory/memory_account.h"

#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/runs/completeness.h"
#include "report/stacks/call_sites.h"
#include "report/stacks/sampling.h"
#include "report/summary/timeline_reading.h"

#include <math.h>

#define NEAR_THE_TOP 0.9L
#define MIN_SHARE_SHOWN 0.01L
#define MIN_SHARE_HELD 0.9L
#define MIN_UNHELD_BYTES (32 << 20)

static long double known(long double amount)
{
    return fmaxl(amount, 0);
}

static bool has_column(const struct table *table, const char *column)
{
    return table && table_column(table, column) >= 0;
}

const char *memory_account_kept_column(const struct table *table)
{
    return has_column(table, "kept_bytes") ? "kept_bytes" : "live_bytes";
}

static long double untouched_in(const struct table *stacks, const struct row *row)
{
    return known(cells_number(stacks, row, "large_bytes") -
                 cells_number(stacks, row, "large_resident_bytes"));
}

static long double privately_resident(const struct table *mappings)
{
    long double bytes = 0;
    EACH_ROW(mappings, row) {
        long double resident = cells_number(mappings, row, "resident_bytes");
        if (isnan(resident)) {
            resident = cells_number(mappings, row, "at_peak_bytes") - untouched_in(mappings, row);
        }
        bytes += strcmp(cells_text(mappings, row, "kind"), "shared") != 0 ? known(resident) : 0;
    }
    return bytes;
}

static long double allocated_in(const struct table *timeline, const struct row *row)
{
    return known(cells_number(timeline, row, "heap_peak_bytes")) +
           known(timeline_touched_mapped_bytes(timeline, row));
}

/* RSS often stays high after memory is freed, so among the windows near the greatest RSS, this is
 * the one with most allocated. */
static const struct row *fullest_window(const struct table *timeline)
{
    const struct row *fullest = cells_greatest(timeline, "rss_bytes");
    long double least_rss = NEAR_THE_TOP * cells_number(timeline, fullest, "rss_bytes");
    EACH_ROW(timeline, row) {
        if (cells_number(timeline, row, "rss_bytes") >= least_rss &&
            allocated_in(timeline, row) > allocated_in(timeline, fullest)) {
            fullest = row;
        }
    }
    return fullest;
}

/* The stacks were measured at the heap's peak, and say nothing of a window far below it. */
static long double untouched_heap(const struct profile *profile, long double heap_bytes)
{
    const struct table *stacks = profile_table(profile, "heap_stacks");
    long double most = cells_maximum(profile_table(profile, "timeline"), "heap_peak_bytes");
    long double bytes = 0;
    EACH_ROW(stacks, row) {
        bytes += untouched_in(stacks, row);
    }
    return heap_bytes >= NEAR_THE_TOP * most ? fminl(bytes, heap_bytes) : 0;
}

static long double take(long double *left, long double wanted)
{
    long double taken = fminl(known(wanted), *left);
    *left -= taken;
    return taken;
}

/* Each part takes its share of what the surer ones leave, so together they never exceed RSS. Pages
 * are often touched after the last reading, so the whole is the kernel's peak. */
static struct rss_parts divide_rss(const struct profile *profile, long double max_rss_bytes)
{
    const struct table *timeline = profile_table(profile, "timeline");
    const struct row *row = fullest_window(timeline);
    long double read_bytes = cells_number(timeline, row, "rss_bytes");
    if (isnan(read_bytes)) {
        return (struct rss_parts){.rss_bytes = NAN};
    }
    struct rss_parts parts = {
        .rss_bytes = fmaxl(read_bytes, max_rss_bytes),
        .heap_bytes = known(cells_number(timeline, row, "heap_peak_bytes")),
    };
    long double left = parts.rss_bytes;
    parts.shared_bytes = take(&left, cells_number(timeline, row, "rss_shared_bytes"));
    parts.file_bytes =
        take(&left, cells_number(timeline, row, "rss_file_bytes") - parts.shared_bytes);
    long double touched_heap = parts.heap_bytes - untouched_heap(profile, parts.heap_bytes);
    parts.untouched_bytes = parts.heap_bytes - take(&left, touched_heap);
    parts.mapped_bytes = take(&left, privately_resident(profile_table(profile, "mmap_stacks")));
    parts.file_bytes +=
        take(&left, cells_sum(profile_table(profile, "mapped_files"), "written_bytes"));
    long double earlier_heap = 0;
    for (size_t i = 0; i < row->position; i++) {
        earlier_heap =
            fmaxl(earlier_heap, cells_number(timeline, timeline->rows[i], "heap_peak_bytes"));
    }
    parts.freed_bytes = take(&left, earlier_heap - parts.heap_bytes);
    parts.unexplained_bytes = left;
    return parts;
}

/* A forked child's heap and RSS start as its parent's, whose stacks explain them. */
long double memory_account_size(const struct profile *profile)
{
    const struct table *heap = profile_table(profile, "heap");
    long double peak_bytes =
        cells_sum(heap, "peak_bytes") - known(cells_sum(heap, "inherited_bytes"));
    long double mapped_bytes = cells_sum(profile_table(profile, "mmap_stacks"), "at_peak_bytes");
    long double max_rss_bytes = cells_sum(profile_table(profile, "process"), "max_rss_bytes");
    long double allocated = cells_add(peak_bytes, mapped_bytes);
    long double size = fmaxl(peak_bytes, allocated > max_rss_bytes ? max_rss_bytes : allocated);
    long double risen = cells_sum(profile_table(profile, "cpu_stacks"), "rss_rise_bytes");
    return risen >= MIN_UNHELD_BYTES ? fmaxl(size, risen) : size;
}

static GArray *read_files(const struct table *table)
{
    GArray *files = g_array_new(false, false, sizeof(struct mapped_file));
    EACH_ROW(table, row) {
        struct mapped_file file = {cells_text(table, row, "file"),
                                   cells_number(table, row, "resident_bytes"),
                                   cells_number(table, row, "written_bytes")};
        g_array_append_val(files, file);
    }
    return files;
}

struct memory_account memory_account_read(const struct process *process,
                                          const struct profile *profile)
{
    const struct table *heap = profile_table(profile, "heap");
    const struct table *stacks = profile_table(profile, "heap_stacks");
    const struct table *mappings = profile_table(profile, "mmap_stacks");
    const char *held = has_column(mappings, "resident_bytes") ? "resident_bytes" : "at_peak_bytes";
    long double max_rss_bytes = cells_sum(profile_table(profile, "process"), "max_rss_bytes");
    struct memory_account account = {
        .process = process,
        .heap_peak_bytes = cells_sum(heap, "peak_bytes"),
        .inherited_bytes = known(cells_sum(heap, "inherited_bytes")),
        .heap_peak_error_bytes = cells_sum(heap, "peak_error_bytes"),
        .about = sampling_replaces_counts(heap) ? "about " : "",
        .max_rss_bytes = max_rss_bytes,
        .has_unseen_allocator =
            completeness_warning(profile_table(profile, "warnings"), "heap", "peak_bytes") != NULL,
        .parts = divide_rss(profile, max_rss_bytes),
        .holders = CALL_SITES(stacks, "at_peak_bytes", memory_account_kept_column(stacks)),
        .mappers = CALL_SITES(mappings, held, memory_account_kept_column(mappings)),
        .raisers = CALL_SITES(profile_table(profile, "cpu_stacks"), "rss_rise_bytes"),
        .files = read_files(profile_table(profile, "mapped_files")),
    };
    /* A mapping's kept bytes include pages that were never touched. */
    for (size_t i = 0; i < account.mappers->len; i++) {
        long double *sums = ((struct call_site *)account.mappers->pdata[i])->sums;
        sums[1] = sums[1] > sums[0] ? sums[0] : sums[1];
    }
    call_sites_fit(account.holders, 0, account.heap_peak_bytes);
    call_sites_fit(account.holders, 1, cells_sum(heap, memory_account_kept_column(heap)));
    return account;
}

void memory_account_clear(struct memory_account *account)
{
    g_clear_pointer(&account->holders, g_ptr_array_unref);
    g_clear_pointer(&account->mappers, g_ptr_array_unref);
    g_clear_pointer(&account->raisers, g_ptr_array_unref);
    g_clear_pointer(&account->files, g_array_unref);
}

long double memory_account_peak(const struct memory_account *account)
{
    long double seen = fmaxl(account->parts.rss_bytes, account->max_rss_bytes);
    return account->raisers->len > 0 ? fmaxl(seen, call_sites_total(account->raisers)) : seen;
}

long double memory_account_held(const struct memory_account *account)
{
    const struct rss_parts *parts = &account->parts;
    long double named_bytes = 0;
    for (size_t i = 0; i < account->files->len; i++) {
        named_bytes += g_array_index(account->files, struct mapped_file, i).resident_bytes;
    }
    return parts->heap_bytes - parts->untouched_bytes +
           fminl(parts->mapped_bytes + parts->shared_bytes, call_sites_total(account->mappers)) +
           fminl(parts->file_bytes, named_bytes);
}

bool memory_account_goes_by_rise(const struct memory_account *account)
{
    long double peak_bytes = memory_account_peak(account);
    long double held_bytes = memory_account_held(account);
    bool is_lacking =
        held_bytes < MIN_SHARE_HELD * peak_bytes && peak_bytes - held_bytes >= MIN_UNHELD_BYTES;
    return account->raisers->len > 0 && (account->has_unseen_allocator || is_lacking);
}

static void add_part(GString *text, const char *sign, long double bytes, const char *what,
                     long double whole)
{
    if (bytes >= MIN_SHARE_SHOWN * whole) {
        g_string_append_printf(text, "%s%s %s", text->len > 0 ? sign : "", BYTES(bytes), what);
    }
}

/* Readings are taken as memory is allocated, so a process that died may have used it since. */
char *memory_account_describe(const struct memory_account *account)
{
    const struct rss_parts *parts = &account->parts;
    if (isnan(parts->rss_bytes)) {
        return NULL;
    }
    bool died = strcmp(account->process->ended, "died") == 0;
    g_autoptr(GString) text = g_string_new(NULL);
    add_part(text, " + ", parts->heap_bytes, *account->about ? "estimated heap" : "heap",
             parts->rss_bytes);
    add_part(text, " - ", parts->untouched_bytes,
             died ? "untouched at the last reading" : "untouched", parts->rss_bytes);
    add_part(text, " + ", parts->mapped_bytes, "mmap", parts->rss_bytes);
    add_part(text, " + ", parts->shared_bytes, "shared memory", parts->rss_bytes);
    add_part(text, " + ", parts->freed_bytes, "freed heap", parts->rss_bytes);
    add_part(text, " + ", parts->file_bytes, "code and files", parts->rss_bytes);
    add_part(text, " + ", parts->unexplained_bytes, "unexplained", parts->rss_bytes);
    return g_strdup_printf("RSS %s = %s", BYTES(parts->rss_bytes), text->str);
}
