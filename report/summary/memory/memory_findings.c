#include "report/summary/memory/memory_findings.h"

#include "report/cli/human.h"
#include "report/stacks/call_sites.h"

#include <math.h>

#define MIN_NOTABLE_PEAK_BYTES (1 << 20)
#define MIN_NOTABLE_GAP_BYTES (32 << 20)
#define MIN_NOTABLE_SHARE 0.1L
#define MAX_COMMAND_LENGTH 70
#define SITES_IN_A_FINDING 3

#define HOLD_LESS "Avoid a copy here, work in pieces, use a smaller type, or free it sooner."

static bool is_trusted(const GPtrArray *sites)
{
    long double variance = 0;
    for (size_t i = 0; i < sites->len; i++) {
        variance += ((const struct call_site *)sites->pdata[i])->variances[0];
    }
    return sqrtl(variance) < MEMORY_MAX_ERROR_TRUSTED * call_sites_total(sites);
}

static void add_sites(struct finding *finding, const GPtrArray *sites, const char *verb)
{
    for (size_t i = 0; i < MIN(sites->len, SITES_IN_A_FINDING); i++) {
        const struct call_site *site = sites->pdata[i];
        if (i == 0 || site->sums[0] >= MIN_NOTABLE_SHARE * call_sites_total(sites)) {
            finding_evidence(finding, "about %s %s %s", BYTES(site->sums[0]), verb, site->text);
        }
    }
}

static const char *function_of(const GPtrArray *sites)
{
    return ((const struct call_site *)sites->pdata[0])->function->text;
}

/* `sites` are those of one line. */
static void blame(struct finding *finding, const GPtrArray *sites)
{
    const struct call_site *top = sites->pdata[0];
    finding->line = top->function;
    finding->advice = top->is_import ? NULL : HOLD_LESS;
    finding->weight *= top->is_import ? WEIGHT_OF_IMPORTS : 1;
}

/* " of PROGRAM" where there are several, as a new string. */
static char *whose(const struct summary *summary, const struct memory_account *account)
{
    return summary->set->count == 1 ? g_strdup("")
                                    : g_strconcat(" of ", account->process->program, NULL);
}

static void add_command(const struct summary *summary, struct finding *finding,
                        const struct process *process)
{
    if (summary->set->count > 1) {
        g_autofree char *whole = process_command(process);
        g_autofree char *command = screen_abridged(whole, MAX_COMMAND_LENGTH);
        finding_evidence(finding, "%s: %s", process->name, command);
    }
}

static void find_heap_peak(struct summary *summary, const struct memory_account *account)
{
    g_autoptr(GPtrArray) sites = call_sites_of_top_function(account->holders);
    long double peak_bytes = account->heap_peak_bytes;
    if (!(peak_bytes >= MIN_NOTABLE_PEAK_BYTES) || !is_trusted(sites)) {
        return;
    }
    g_autofree char *owner = whose(summary, account);
    struct finding *finding =
        finding_add(summary, FINDING_NOTE, "heap_peak",
                    "The heap%s peaked at %s%s%s, and %s held %s of it", owner, account->about,
                    BYTES(peak_bytes), BYTES_ERROR(peak_bytes, account->heap_peak_error_bytes),
                    function_of(sites), SHARE(call_sites_total(sites), peak_bytes));
    long double touched_bytes = peak_bytes - account->parts.untouched_bytes;
    finding->weight = finding_memory_weight(fminl(call_sites_total(sites), touched_bytes),
                                            fmaxl(memory_account_peak(account), touched_bytes));
    blame(finding, sites);
    add_sites(finding, sites, "in");
    if (account->inherited_bytes >= MIN_NOTABLE_SHARE * peak_bytes) {
        finding_evidence(finding, "%s came from its parent at the fork, and has no stack here",
                         BYTES(account->inherited_bytes));
    }
    add_command(summary, finding, account->process);
}

/* Only where the heap is the smaller part, since its own stacks are more exact. */
static struct finding *find_rise(struct summary *summary, const struct memory_account *account)
{
    long double rss_bytes = memory_account_peak(account);
    long double seen_bytes = account->has_unseen_allocator
                                 ? fmaxl(account->heap_peak_bytes, 0)
                                 : memory_account_held(account) + account->parts.freed_bytes;
    g_autoptr(GPtrArray) sites = call_sites_of_top_function(account->raisers);
    if (!memory_account_goes_by_rise(account) ||
        rss_bytes - seen_bytes < fmaxl(MIN_NOTABLE_GAP_BYTES, rss_bytes / 2) ||
        call_sites_total(sites) < MIN_NOTABLE_SHARE * rss_bytes) {
        return NULL;
    }
    struct finding *finding =
        finding_add(summary, FINDING_NOTE, "rss_rise",
                    "The RSS of %s rose to %s, and %s raised it by %s", account->process->program,
                    BYTES(rss_bytes), function_of(sites), BYTES(call_sites_total(sites)));
    finding->weight = finding_memory_weight(call_sites_total(sites), rss_bytes);
    blame(finding, sites);
    add_sites(finding, sites, "of the rise came in");
    finding_evidence(finding, account->has_unseen_allocator
                                  ? "It has an allocator that perfshim cannot count, so lines are "
                                    "ranked by the pages that they touched first."
                                  : "Its heap and mappings do not explain this, so lines are "
                                    "ranked by the pages that they touched first.");
    return finding;
}

static struct finding *add_gap(struct summary *summary, const struct memory_account *account,
                               const char *reason)
{
    g_autofree char *owner = whose(summary, account);
    return finding_add(
        summary, FINDING_NOTE, "rss_above_heap",
        "RSS%s reached %s, though the heap peaked at only %s%s; the rest is mostly %s", owner,
        BYTES(account->parts.rss_bytes), account->about, BYTES(account->heap_peak_bytes), reason);
}

static struct finding *find_mapped(struct summary *summary, const struct memory_account *account)
{
    const struct rss_parts *parts = &account->parts;
    const char *what = parts->shared_bytes > parts->mapped_bytes
                           ? "shared memory"
                           : "memory that the program mapped for itself";
    g_autoptr(GPtrArray) sites = call_sites_of_top_function(account->mappers);
    long double top_bytes =
        fminl(call_sites_total(sites), parts->mapped_bytes + parts->shared_bytes);
    bool stands_out = top_bytes >= MIN_NOTABLE_SHARE * parts->rss_bytes;
    g_autofree char *reason = stands_out ? g_strdup_printf("%s, %s of it in %s", what,
                                                           BYTES(top_bytes), function_of(sites))
                                         : g_strdup(what);
    struct finding *finding = add_gap(summary, account, reason);
    finding->weight = finding_memory_weight(top_bytes, parts->rss_bytes);
    if (stands_out) {
        blame(finding, sites);
    }
    add_sites(finding, account->mappers, "mapped by");
    return finding;
}

static bool is_code(const struct mapped_file *file, const struct process *process)
{
    return g_regex_match_simple("\\.so($|\\.)", file->path, 0, 0) ||
           strcmp(basename(file->path), process->program) == 0;
}

/* The kernel shares unchanged pages between processes, and takes them back when it is short. So
 * they weigh little, and those of code are no concern at all. */
static struct finding *find_file(struct summary *summary, const struct memory_account *account)
{
    const struct mapped_file *top = account->files->len > 0 ? (void *)account->files->data : NULL;
    if (!top || top->resident_bytes < account->parts.rss_bytes / 2) {
        return NULL;
    }
    bool is_written = top->written_bytes >= top->resident_bytes / 2;
    bool is_a_module = is_code(top, account->process);
    if (is_a_module && !is_written) {
        return NULL;
    }
    g_autofree char *reason =
        g_strconcat(is_a_module ? "the static data of " : "the mapped file ", top->path, NULL);
    struct finding *finding = add_gap(summary, account, reason);
    finding->weight =
        finding_memory_weight(top->resident_bytes / (is_written ? 1 : 4), account->parts.rss_bytes);
    return finding;
}

static struct finding *find_gap(struct summary *summary, const struct memory_account *account)
{
    const struct rss_parts *parts = &account->parts;
    long double peak_bytes = account->heap_peak_bytes;
    long double error_bytes = *account->about ? account->heap_peak_error_bytes : 0;
    if (!(fabsl(parts->rss_bytes - peak_bytes) >= MIN_NOTABLE_GAP_BYTES + error_bytes)) {
        return NULL;
    }
    if (account->max_rss_bytes < peak_bytes && parts->rss_bytes < peak_bytes) {
        return finding_add(summary, FINDING_NOTE, "heap_untouched",
                           "The heap reached %s%s but RSS only %s: the rest was never touched, or "
                           "was swapped out",
                           account->about, BYTES(peak_bytes), BYTES(parts->rss_bytes));
    }
    if (parts->rss_bytes < 2 * peak_bytes) {
        return NULL;
    }
    long double mapped_bytes = parts->mapped_bytes + parts->shared_bytes;
    if (mapped_bytes >= fmaxl(parts->file_bytes, parts->unexplained_bytes)) {
        return find_mapped(summary, account);
    }
    if (parts->file_bytes >= parts->unexplained_bytes) {
        return find_file(summary, account);
    }
    return add_gap(summary, account,
                   "unexplained: freed memory that the allocator keeps, thread stacks, "
                   "or an allocator that perfshim cannot see");
}

bool memory_findings_add(struct summary *summary, const struct memory_account *account)
{
    struct finding *finding = find_rise(summary, account);
    if (!finding) {
        find_heap_peak(summary, account);
        finding = find_gap(summary, account);
    }
    g_autofree char *text = finding ? memory_account_describe(account) : NULL;
    if (text) {
        finding_evidence(finding, "%s", text);
    }
    return text != NULL;
}
