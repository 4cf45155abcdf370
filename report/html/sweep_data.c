#include "report/html/sweep_data.h"

#include "report/cli/cells.h"
#include "report/formats/table_json.h"
#include "report/runs/sweep.h"

#define MOST_POINTS 20000

json_t *sweep_data_of(const struct table *table)
{
    static const char *const columns[] = {"path", "verdict", "gflop_per_s", "gb_per_s", "mean_ns"};
    json_t *points = json_array();
    json_int_t left_out = 0;
    EACH_ROW(table, row) {
        g_auto(GStrv) pairs = sweep_pairs(table, row);
        if (!pairs[0] || json_array_size(points) == MOST_POINTS) {
            left_out += pairs[0] != NULL;
            continue;
        }
        json_t *arguments = json_array();
        for (char **pair = pairs; *pair; pair += 2) {
            json_array_append_new(arguments, json_pack("[ss]", pair[0], pair[1]));
        }
        json_t *point = json_pack("{so}", "arguments", arguments);
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            json_object_set_new(
                point, columns[i],
                table_json_value(table->names, table_value(table, row, columns[i])));
        }
        json_array_append_new(points, point);
    }
    return json_pack("{so sI}", "points", points, "left_out", left_out);
}
