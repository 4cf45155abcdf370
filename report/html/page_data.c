#include "report/html/page_data.h"

#include "report/cli/cells.h"
#include "report/cli/human.h"
#include "report/formats/table_json.h"
#include "report/html/flame_data.h"
#include "report/html/holder_data.h"
#include "report/html/lane_data.h"
#include "report/html/source_data.h"
#include "report/html/sweep_data.h"
#include "report/html/table_data.h"
#include "report/runs/hints.h"
#include "report/stacks/sampling.h"
#include "report/summary/summary.h"
#include "report/summary/timeline_reading.h"

#include <math.h>

/* These keep the page quick to open, whatever the size of the run. */
#define MOST_WINDOWS 5000
#define MOST_GATHERED_ROWS 100000
#define MOST_TIMELINES 16
#define MOST_PROBLEMS 5
#define SUMMARY_WIDTH 150

/* A tile at the top of the page. */
struct headline {
    const char *title;
    const struct table_declaration *table;
    const struct column *column;
    bool is_summed; /* over rows and processes; otherwise the greatest */
    long double figure;
    bool is_estimate;
};

struct kept_timeline {
    long double peak;
    json_t *data;
};

struct gathering {
    struct totals per_process; /* the tables whose rows belong to one process each */
    json_t *rows_left_out;     /* by table */
    struct kept_timeline timelines[MOST_TIMELINES]; /* the highest peak first */
    GArray *headlines;
    struct page_frames frames;
    GHashTable *source_files;
    int64_t first_unix_ns;          /* when the first process started */
    long double highest_heap_bytes; /* that any process may have had, given its error */
};

static json_t *safe_string(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static int64_t first_start_of(const struct run_set *set)
{
    int64_t first_unix_ns = INT64_MAX;
    for (size_t i = 0; i < set->count; i++) {
        int64_t unix_ns = set->processes[i].started_unix_ns;
        first_unix_ns = unix_ns > 0 ? MIN(first_unix_ns, unix_ns) : first_unix_ns;
    }
    return first_unix_ns;
}

static int64_t start_ns_of(const struct gathering *gathering, const struct process *process)
{
    return process->started_unix_ns > 0 ? process->started_unix_ns - gathering->first_unix_ns : 0;
}

static void keep_timeline(struct gathering *gathering, const struct process *process,
                          const struct profile *profile)
{
    const struct table *timeline = profile_table(profile, "timeline");
    struct kept_timeline *kept = gathering->timelines;
    long double peak = fmaxl(cells_maximum(profile_table(profile, "heap"), "peak_bytes"), 0);
    size_t place = MOST_TIMELINES - 1;
    if (!cells_row(timeline, 0) || (kept[place].data && peak <= kept[place].peak)) {
        return;
    }
    json_decref(kept[place].data);
    for (; place > 0 && (!kept[place - 1].data || kept[place - 1].peak < peak); place--) {
        kept[place] = kept[place - 1];
    }
    kept[place] = (struct kept_timeline){peak, table_json_table(timeline, MOST_WINDOWS)};
    json_object_set_new(kept[place].data, "process", safe_string(process->name));
    json_object_set_new(kept[place].data, "heap_is_sampled",
                        json_boolean(sampling_replaces_counts(profile_table(profile, "heap"))));
    json_object_set_new(kept[place].data, "holders", holder_data_of(profile, &gathering->frames));
}

static void gather_table(struct gathering *gathering, const struct process *process,
                         const struct table *table)
{
    const char *name = table->declaration->name;
    const struct table *so_far = profile_table(&gathering->per_process.profile, name);
    if (!so_far || so_far->index.count < MOST_GATHERED_ROWS) {
        totals_add(&gathering->per_process, process, table);
        return;
    }
    json_int_t before = json_integer_value(json_object_get(gathering->rows_left_out, name));
    json_object_set_new(gathering->rows_left_out, name,
                        json_integer(before + (json_int_t)table->row_count));
}

static void visit(const struct process *process, const struct profile *profile, void *context)
{
    struct gathering *gathering = context;
    for (size_t i = 0; i < profile->table_count; i++) {
        const struct table_declaration *declaration = profile->tables[i]->declaration;
        if (declaration->per_process || hints_find(declaration, "one-row")) {
            gather_table(gathering, process, profile->tables[i]);
        }
    }
    for (size_t i = 0; i < gathering->headlines->len; i++) {
        struct headline *headline = &g_array_index(gathering->headlines, struct headline, i);
        const struct table *table = profile_table(profile, headline->table->name);
        const char *column = headline->column->name;
        /* The run lasts until its last process ends, as in the summary. */
        bool is_life =
            g_str_equal(headline->table->name, "process") && g_str_equal(column, "wall_ns");
        long double greatest =
            is_life ? timeline_cost(profile).wall_ns + start_ns_of(gathering, process)
                    : cells_maximum(table, column);
        headline->is_estimate |= sampling_replaces_counts(table);
        headline->figure = headline->is_summed
                               ? cells_add(headline->figure, cells_sum(table, column))
                               : fmaxl(headline->figure, greatest);
    }
    const struct table *heap = profile_table(profile, "heap");
    gathering->highest_heap_bytes =
        fmaxl(gathering->highest_heap_bytes,
              cells_sum(heap, "peak_bytes") + cells_sum(heap, "peak_error_bytes"));
    keep_timeline(gathering, process, profile);
    source_data_visit(gathering->source_files, gathering->per_process.set, &gathering->frames.cache,
                      process, profile);
}

static GArray *hinted_headlines(const struct run_set *set)
{
    GArray *headlines = g_array_new(false, false, sizeof(struct headline));
    g_autoptr(GArray) hints = hints_list(set->declarations, "headline");
    EACH_HINT(hints, hint) {
        bool is_summed;
        const char *name = hints_next_column(&hint->text, &is_summed);
        int position = declaration_find_column(hint->table, name, strlen(name));
        if (position >= 0) {
            struct headline headline = {hint->text, hint->table, &hint->table->columns[position],
                                        is_summed, .figure = NAN};
            g_array_append_val(headlines, headline);
        }
    }
    return headlines;
}

static json_t *headlines_of(const struct gathering *gathering, size_t process_count)
{
    json_t *tiles = json_array();
    if (process_count > 1) {
        json_array_append_new(
            tiles, json_pack("{ss sI}", "title", "processes", "value", (json_int_t)process_count));
    }
    for (size_t i = 0; i < gathering->headlines->len; i++) {
        const struct headline *headline = &g_array_index(gathering->headlines, struct headline, i);
        bool of_one = process_count > 1 && g_str_has_prefix(headline->title, "peak");
        long double figure = headline->figure;
        bool is_heap_peak = hints_include(headline->table, "heap-level", headline->column->name);
        long double error = is_heap_peak ? gathering->highest_heap_bytes - figure : 0;
        if (isfinite((double)figure)) {
            json_array_append_new(
                tiles, json_pack("{ss+++ ss sf}", "title",
                                 headline->is_estimate ? "estimated " : "", headline->title,
                                 of_one ? " of one process" : "", BYTES_ERROR(figure, error),
                                 "unit", headline->column->unit, "value", (double)figure));
        }
    }
    return tiles;
}

static json_t *problems_of(const struct run_set *set)
{
    json_t *problems = json_array();
    for (size_t i = 0; i < set->count && json_array_size(problems) < MOST_PROBLEMS; i++) {
        const struct process *process = &set->processes[i];
        if (process->problem) {
            g_autofree char *line = g_strdup_printf("%s: %s.", process->name, process->problem);
            json_array_append_new(problems, safe_string(line));
        }
    }
    if (set->problem_count > MOST_PROBLEMS) {
        json_array_append_new(
            problems, json_sprintf("%zu more are not whole.", set->problem_count - MOST_PROBLEMS));
    }
    return problems;
}

/* The terminal's sections, without the findings, which the page has already. Its colours
 * show page/summary.js where the headings are. */
static json_t *summary_text_of(struct summary *summary)
{
    struct screen screen = {g_string_new(NULL), .width = SUMMARY_WIDTH};
    g_ptr_array_set_size(summary->findings, 0);
    summary_print(summary, &screen);
    g_autofree char *text = screen_finish(&screen, true);
    return safe_string(text);
}

/* When each process started, by its name, from the start of the first. */
static json_t *starts_of(const struct run_set *set, const struct gathering *gathering)
{
    json_t *starts = json_array();
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        json_array_append_new(starts, json_pack("[oI]", safe_string(process->name),
                                                (json_int_t)start_ns_of(gathering, process)));
    }
    return starts;
}

/* A launcher's script often does no more than exec the real program. */
static const char *title_of(const struct run_set *set)
{
    const struct process *first = &set->processes[0];
    for (size_t i = 1; i < set->count && strcmp(first->ended, "exec") == 0; i++) {
        first = set->processes[i].pid == first->pid ? &set->processes[i] : first;
    }
    return first->program;
}

static json_t *assemble(struct summary *summary, struct gathering *gathering)
{
    const struct run_set *set = summary->set;
    json_t *tables = json_object();
    struct page_frames *frames = &gathering->frames;
    const struct profile *gathered = &gathering->per_process.profile;
    table_data_add(tables, &summary->totals.profile, NULL, frames);
    table_data_add(tables, gathered, gathering->rows_left_out, frames);
    json_t *timelines = json_array();
    for (size_t i = 0; i < MOST_TIMELINES && gathering->timelines[i].data; i++) {
        json_array_append(timelines, gathering->timelines[i].data);
    }
    json_t *graphs = json_array();
    flame_data_add(graphs, &summary->totals, frames);
    flame_data_add(graphs, &gathering->per_process, frames);
    json_int_t events_left_out =
        json_integer_value(json_object_get(gathering->rows_left_out, "trace"));

    json_t *page =
        json_pack("{so so so}", "tables", tables, "timelines", timelines, "flame_graphs", graphs);
    json_object_set_new(page, "lines", source_data_of(summary, gathering->source_files, frames));
    json_object_set_new(page, "trace", lane_data_of(gathered, events_left_out));
    json_object_set_new(page, "steps",
                        summary->is_build ? lane_data_of_steps(set, gathering->first_unix_ns)
                                          : json_array());
    json_object_set_new(page, "sweep", sweep_data_of(summary_table(summary, "benchmarks")));
    json_object_set_new(page, "starts_ns", starts_of(set, gathering));
    json_object_set(page, "frames", frames->frames);
    json_object_set(page, "stacks", frames->stacks);
    json_object_set_new(page, "title", safe_string(title_of(set)));
    g_autofree char *command = process_command(&set->processes[0]);
    json_object_set_new(page, "command", safe_string(command));
    json_object_set_new(page, "process_count", json_integer((json_int_t)set->count));
    json_object_set_new(page, "headlines", headlines_of(gathering, set->count));
    json_object_set_new(page, "problems", problems_of(set));
    json_object_set_new(page, "findings", table_json_findings(summary));
    json_object_set_new(page, "summary", summary_text_of(summary));
    return page;
}

json_t *page_data_of(struct run_set *set)
{
    struct summary *summary = summary_read(set, NAMING_LINES);
    if (!summary) {
        return NULL;
    }
    struct gathering gathering = {.per_process = {.set = set, .gathers_all = true},
                                  .rows_left_out = json_object(),
                                  .headlines = hinted_headlines(set),
                                  .first_unix_ns = first_start_of(set),
                                  .frames = page_frames_new(summary),
                                  .source_files = source_data_new_files()};
    run_set_each(set, &(struct run_pass){NAMING_LINES, .visit = visit, .context = &gathering});
    json_t *page = totals_finish(&gathering.per_process) ? assemble(summary, &gathering) : NULL;
    for (size_t i = 0; i < MOST_TIMELINES; i++) {
        json_decref(gathering.timelines[i].data);
    }
    json_decref(gathering.rows_left_out);
    g_array_unref(gathering.headlines);
    page_frames_clear(&gathering.frames);
    g_hash_table_unref(gathering.source_files);
    totals_release(&gathering.per_process);
    summary_free(summary);
    return page;
}
