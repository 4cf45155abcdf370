#include "report/html/lane_data.h"

#include "report/builds/steps.h"
#include "report/cli/cells.h"
#include "report/formats/table_json.h"

#include <math.h>

#define MOST_EVENTS 100000

static double figure_of(const struct table *trace, const struct row *row, const char *column)
{
    return (double)fmaxl(cells_number(trace, row, column), 0);
}

static json_t *cell_of(const struct table *trace, const struct row *row, const char *column)
{
    int position = table_column(trace, column);
    return position >= 0 ? table_json_value(trace->names, row->values[position]) : json_null();
}

static int by_duration(const void *left, const void *right, void *trace)
{
    return compare_numbers(figure_of(trace, *(const struct row *const *)right, "duration_ns"),
                           figure_of(trace, *(const struct row *const *)left, "duration_ns"));
}

/* The events of the row's lane, in `lanes`, an object by process and then thread or queue. */
static json_t *events_beside(json_t *lanes, const struct table *trace, const struct row *row)
{
    const char *process = cells_text(trace, row, "process");
    const struct name *track = cells_name(trace, row, "track");
    g_autofree char *key =
        g_strdup_printf("%s %.0f %p", process, figure_of(trace, row, "tid"), (const void *)track);
    json_t *lane = json_object_get(lanes, key);
    if (!lane) {
        lane = json_pack("{ss so so s[]}", "process", process, "tid", cell_of(trace, row, "tid"),
                         "track", cell_of(trace, row, "track"), "events");
        json_object_set_new(lanes, key, lane);
    }
    return json_object_get(lane, "events");
}

static json_int_t label_of(json_t *labels, json_t *numbers, const struct table *trace,
                           const struct row *row)
{
    g_autofree char *key = g_strdup_printf("%p %p %p", (const void *)cells_name(trace, row, "kind"),
                                           (const void *)cells_name(trace, row, "name"),
                                           (const void *)cells_name(trace, row, "detail"));
    if (!json_object_get(numbers, key)) {
        json_object_set_new(numbers, key, json_integer((json_int_t)json_array_size(labels)));
        json_array_append_new(labels, json_pack("[sss]", cells_text(trace, row, "kind"),
                                                cells_text(trace, row, "name"),
                                                cells_text(trace, row, "detail")));
    }
    return json_integer_value(json_object_get(numbers, key));
}

json_t *lane_data_of(const struct profile *gathered, json_int_t left_out)
{
    const struct table *trace = profile_table(gathered, "trace");
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    EACH_ROW(trace, row) {
        g_ptr_array_add(rows, (void *)row);
    }
    if (rows->len > MOST_EVENTS) {
        g_ptr_array_sort_with_data(rows, by_duration, (void *)trace);
        left_out += rows->len - MOST_EVENTS;
        g_ptr_array_set_size(rows, MOST_EVENTS);
    }
    json_auto_t *lanes_by_key = json_object();
    json_auto_t *label_numbers = json_object();
    json_t *labels = json_array();
    for (size_t i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        json_array_append_new(
            events_beside(lanes_by_key, trace, row),
            json_pack("[oooI]", cell_of(trace, row, "start_ns"), cell_of(trace, row, "duration_ns"),
                      cell_of(trace, row, "link"), label_of(labels, label_numbers, trace, row)));
    }
    json_t *lanes = json_array();
    const char *key;
    json_t *lane;
    json_object_foreach(lanes_by_key, key, lane)
    {
        json_array_append(lanes, lane);
    }
    return json_pack("{so so sI}", "lanes", lanes, "labels", labels, "left_out", left_out);
}

json_t *lane_data_of_steps(const struct run_set *set, int64_t first_unix_ns)
{
    g_autoptr(GPtrArray) steps = steps_of_kept_processes(set);
    json_t *list = json_array();
    for (size_t i = 0; i < steps->len; i++) {
        const struct step *step = steps->pdata[i];
        g_autofree char *name = g_utf8_make_valid(step->name, -1);
        json_array_append_new(
            list, json_pack("[IIss]", (json_int_t)(step->start_unix_ns - first_unix_ns),
                            (json_int_t)MAX(step->wall_ns, 0), step_kind_name(step->kind), name));
    }
    return list;
}
