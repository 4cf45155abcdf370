#include "report/diff/diff_rows.h"

#include "report/cli/cells.h"
#include "report/diff/diff_pairs.h"
#include "report/runs/hints.h"
#include "report/stacks/sampling.h"

#include <math.h>

#define FALSE_ALARM_RATE 0.01L

/* In a steady stack, a sampled block is as likely to go as to come. Seven that came and none that
 * went, which is this many standard deviations, happen by chance once in 128. */
#define GROWTH_THRESHOLD 2.6L

/* What the scheduler can add to a stack's time, and to a wait for other threads. */
#define STACK_JITTER_NS 20e6L
#define STACK_JITTER_SHARE 0.01L /* of the wall time */
#define ECHO_JITTER_NS 100e6L

/* The pairs that are matched as one. */
struct group {
    const struct pair *most_changed;
    bool is_present[2];
    bool is_unknown;
    long double values[2];
    long double allocated[2];
    long double variance;
    long double bound;
    bool is_reported; /* as a change, or as part of a caller's */
};

const char *diff_verdict_name(enum diff_verdict verdict)
{
    static const char *const names[] = {"noise", "unsure", "more", "less", "new", "gone"};
    return names[verdict];
}

/* Samples fall on a stack's bytes as a Poisson process, so any part of them has a variance in
 * proportion to its size. */
static long double variance_of_part(struct sampled_amount whole, long double part)
{
    return whole.value > 0 ? whole.variance * fminl(1, fmaxl(0, part) / whole.value) : 0;
}

/* The variance of `after.value - before.value`. */
static long double variance_of_change(struct sampled_amount before, struct sampled_amount after,
                                      enum sample_overlap overlap)
{
    if (overlap == SAMPLES_INDEPENDENT) {
        return before.variance + after.variance;
    }
    if (overlap == SAMPLES_RUNNING_SUM) {
        return fabsl(after.variance - before.variance);
    }
    /* Only the blocks that came or went in between can differ. */
    bool is_reversed = before.allocated > after.allocated;
    struct sampled_amount earlier = is_reversed ? after : before;
    struct sampled_amount later = is_reversed ? before : after;
    long double allocated = later.allocated - earlier.allocated;
    long double freed = allocated - (later.value - earlier.value);
    return variance_of_part(later, allocated) + variance_of_part(earlier, freed);
}

/* The standard deviations that any of `candidates` unchanged rows exceeds at FALSE_ALARM_RATE. A
 * normal variable lies beyond z, on either side, with a chance under exp(-z^2 / 2). */
static long double threshold_among(size_t candidates)
{
    return sqrtl(2 * logl((candidates > 0 ? candidates : 1) / FALSE_ALARM_RATE));
}

static long double change_of(const struct pair *pair)
{
    return pair->amounts[AFTER].value - pair->amounts[BEFORE].value;
}

static void add_to_group(const struct comparison *comparison, GHashTable *groups, const void *key,
                         const struct pair *pair)
{
    struct group *group = g_hash_table_lookup(groups, key);
    if (!group) {
        group = g_new0(struct group, 1);
        g_hash_table_insert(groups, (void *)key, group);
    }
    for (enum side side = BEFORE; side <= AFTER; side++) {
        group->is_present[side] |= pair->is_present[side];
        group->values[side] += pair->amounts[side].value;
        group->allocated[side] += pair->amounts[side].allocated;
    }
    group->is_unknown |= pair->is_unknown;
    group->bound += pair->bound;
    group->variance +=
        pair->variance +
        variance_of_change(pair->amounts[BEFORE], pair->amounts[AFTER], comparison->overlap);
}

/* A stack that the later run has is preferred, since its lines are those of today's source. */
static void choose_example(struct group *group, const struct pair *pair)
{
    const struct pair *best = group->most_changed;
    long double direction = group->values[AFTER] >= group->values[BEFORE] ? 1 : -1;
    bool is_better = !best || pair->is_present[AFTER] > best->is_present[AFTER];
    if (best && pair->is_present[AFTER] == best->is_present[AFTER]) {
        is_better = direction * change_of(pair) > direction * change_of(best);
    }
    group->most_changed = is_better ? pair : best;
}

/* Rows with too few samples to pass any threshold cannot raise a false alarm, so do not count. */
static long double threshold_for(const struct comparison *comparison)
{
    size_t candidates = 0;
    long double least = threshold_among(1);
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, comparison->groups);
    for (void *item; g_hash_table_iter_next(&groups, NULL, &item);) {
        const struct group *group = item;
        candidates += group->variance > 0 &&
                      group->values[BEFORE] + group->values[AFTER] > least * sqrtl(group->variance);
    }
    return threshold_among(candidates);
}

/* True if all that was sampled between two snapshots is still held. */
static bool only_grew(const struct comparison *comparison, const struct group *group)
{
    long double allocated = group->allocated[AFTER] - group->allocated[BEFORE];
    return comparison->is_sampled && comparison->overlap == SAMPLES_LEVEL && allocated > 0 &&
           group->values[AFTER] - group->values[BEFORE] >= 0.99L * allocated;
}

/* The least change that counts, however exact the figures are. */
static long double floor_of(const struct comparison *comparison, const struct diff_row *row,
                            bool is_rerun)
{
    long double floor =
        comparison->varies && is_rerun ? comparison->question->tolerance * fabsl(row->before) : 0;
    if (comparison->is_of_waits || comparison->sums_callers) {
        floor = fmaxl(fmaxl(floor, STACK_JITTER_NS),
                      STACK_JITTER_SHARE * comparison->question->wall_ns);
    }
    if (row->is_echo) {
        return fmaxl(fmaxl(floor, ECHO_JITTER_NS), is_rerun ? fminl(row->before, row->after) : 0);
    }
    return floor;
}

static struct diff_row judge(const struct comparison *comparison, const struct group *group,
                             long double threshold)
{
    const struct diff_question *question = comparison->question;
    struct diff_row row = {g_strdup(group->most_changed->name),
                           group->most_changed->stack,
                           group->most_changed->unit,
                           .before = group->values[BEFORE],
                           .after = group->values[AFTER],
                           .is_echo = group->most_changed->is_echo,
                           .subject = group->most_changed->subject};
    bool is_in_both = group->is_present[BEFORE] && group->is_present[AFTER];
    bool is_rerun = is_in_both && !question->are_snapshots;
    long double floor = floor_of(comparison, &row, is_rerun);
    row.noise = group->bound + (only_grew(comparison, group) ? GROWTH_THRESHOLD : threshold) *
                                   sqrtl(group->variance);
    if (comparison->varies && !comparison->is_sampled && !is_rerun) {
        row.noise = 0;
    }
    long double distance = fabsl(row.after - row.before);
    if (distance <= floor || distance <= row.noise) {
        row.verdict = DIFF_NOISE;
    } else if (isnan(row.noise)) {
        row.verdict = DIFF_UNSURE;
    } else if (!is_in_both) {
        row.verdict = group->is_present[AFTER] ? DIFF_NEW : DIFF_GONE;
    } else {
        row.verdict = row.after > row.before ? DIFF_MORE : DIFF_LESS;
    }
    row.noise = row.noise < floor ? floor : row.noise;
    return row;
}

static int by_importance(const void *left_item, const void *right_item)
{
    const struct diff_row *left = left_item;
    const struct diff_row *right = right_item;
    if ((left->verdict == DIFF_NOISE) != (right->verdict == DIFF_NOISE)) {
        return left->verdict == DIFF_NOISE ? 1 : -1;
    }
    if (left->is_echo != right->is_echo) {
        return left->is_echo ? 1 : -1;
    }
    long double gap = fabsl(right->after - right->before) - fabsl(left->after - left->before);
    return gap != 0 ? (gap > 0) - (gap < 0) : strcmp(left->name, right->name);
}

static void clear_row(void *row)
{
    g_free(((struct diff_row *)row)->name);
}

#define EACH_PAIR(list, pair)                                 \
    for (struct pair * pair, **next_ = (void *)(list)->pdata; \
         next_ && next_ < (struct pair **)(list)->pdata + (list)->len && (pair = *next_); next_++)

/* Judges the sums under the callers at one depth, and moves their pairs on to the next. */
static void add_callers_at(GArray *rows, const struct comparison *comparison,
                           const GPtrArray *pairs, long double threshold)
{
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    EACH_PAIR(pairs, pair)
    {
        add_to_group(comparison, groups, pair->matched, pair);
    }
    EACH_PAIR(pairs, pair)
    {
        choose_example(g_hash_table_lookup(groups, pair->matched), pair);
    }
    EACH_PAIR(pairs, pair)
    {
        struct group *group = g_hash_table_lookup(groups, pair->matched);
        if (pair != group->most_changed || group->is_unknown) {
            continue;
        }
        struct diff_row row = judge(comparison, group, threshold);
        g_clear_pointer(&row.name, g_free);
        group->is_reported = row.verdict != DIFF_NOISE;
        if (group->is_reported) {
            row.stack = pair->caller;
            row.name = g_strdup(name_pool_render(comparison->question->names, row.stack));
            g_array_append_val(rows, row);
        }
    }
    EACH_PAIR(pairs, pair)
    {
        bool is_reported =
            ((struct group *)g_hash_table_lookup(groups, pair->matched))->is_reported;
        ((struct group *)g_hash_table_lookup(comparison->groups, pair->group))->is_reported =
            is_reported;
        pair->matched = is_reported ? NULL : pair->matched->parent;
        pair->caller = pair->caller->parent;
    }
}

/* A function can slow down while each of its many leaves stays within noise. So what is left is
 * summed under its callers, from the inside out. There are at most as many separate sums that could
 * raise an alarm as there are sets of samples large enough for one. */
static void add_callers(GArray *rows, const struct comparison *comparison, const GPtrArray *pairs)
{
    long double total = 0;
    long double variance = 0;
    uint32_t depth = 0;
    EACH_PAIR(pairs, pair)
    {
        const struct group *group = g_hash_table_lookup(comparison->groups, pair->group);
        pair->caller = pair->stack;
        pair->matched =
            group->is_reported ? NULL : diff_pairs_matched_path(comparison, pair->compared);
        depth = MAX(depth, pair->matched ? pair->matched->depth : 0);
        total += pair->amounts[BEFORE].value + pair->amounts[AFTER].value;
        variance += pair->amounts[BEFORE].variance + pair->amounts[AFTER].variance;
    }
    long double sets = variance > 0 ? total * total / variance / powl(threshold_among(1), 2) : 0;
    long double threshold = threshold_among((size_t)fmaxl(fminl(sets, pairs->len), 0));
    for (; depth > 0; depth--) {
        g_autoptr(GPtrArray) level = g_ptr_array_new();
        EACH_PAIR(pairs, pair)
        {
            if (pair->matched && pair->matched->depth == depth && pair->caller) {
                g_ptr_array_add(level, pair);
            }
        }
        add_callers_at(rows, comparison, level, threshold);
    }
}

/* Adds either the changes or the noise, among the groups that are not yet reported. */
static void add_groups(GArray *rows, const struct comparison *comparison, bool wants_noise)
{
    long double threshold = threshold_for(comparison);
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, comparison->groups);
    for (void *item; g_hash_table_iter_next(&groups, NULL, &item);) {
        struct group *group = item;
        if (group->is_reported || group->is_unknown ||
            group->values[BEFORE] == group->values[AFTER]) {
            continue;
        }
        struct diff_row row = judge(comparison, group, threshold);
        group->is_reported = wants_noise || row.verdict != DIFF_NOISE;
        if (group->is_reported) {
            g_array_append_val(rows, row);
        } else {
            clear_row(&row);
        }
    }
}

static void add_rows(GArray *rows, const struct comparison *comparison)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, comparison->pairs);
    for (void *item; g_hash_table_iter_next(&each, NULL, &item);) {
        g_ptr_array_add(pairs, item);
        add_to_group(comparison, comparison->groups, ((struct pair *)item)->group, item);
    }
    EACH_PAIR(pairs, pair)
    {
        choose_example(g_hash_table_lookup(comparison->groups, pair->group), pair);
    }
    add_groups(rows, comparison, false);
    if (comparison->sums_callers) {
        add_callers(rows, comparison, pairs);
    }
    add_groups(rows, comparison, true);
}

GArray *diff_rows(const struct diff_question *question)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct diff_row));
    g_array_set_clear_func(rows, clear_row);
    const struct table *table = question->after ? question->after : question->before;
    int position = table ? table_column(table, question->column) : -1;
    if (position < 0) {
        return rows;
    }
    const struct table_declaration *declaration = table->declaration;
    const struct column *column = &declaration->columns[position];
    bool is_level = hints_include(declaration, "level", column->name);
    struct comparison comparison = {
        .question = question,
        .column = column,
        .is_sampled = sampling_covers(table, column->name),
        .varies = strcmp(column->unit, "ns") == 0 || column->has_row_unit ||
                  hints_include(declaration, "varies", column->name),
        .sums_callers = hints_find(declaration, "diff-callers") &&
                        sampling_covers(table, column->name) && strcmp(column->unit, "ns") == 0,
        .is_of_waits = hints_find(declaration, "diff-waits") && strcmp(column->unit, "ns") == 0,
        .overlap = !question->are_snapshots ? SAMPLES_INDEPENDENT
                   : is_level               ? SAMPLES_LEVEL
                                            : SAMPLES_RUNNING_SUM,
        .groups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
    };
    diff_pairs_collect(&comparison, table);
    add_rows(rows, &comparison);
    g_array_sort(rows, by_importance);
    g_hash_table_unref(comparison.groups);
    g_hash_table_unref(comparison.pairs);
    return rows;
}
