/* Runs tests/hosts/vulkan/work.c on lavapipe. */
#pragma once

#include "tests/support/support.h"

static inline char *lavapipe_setting(void)
{
    struct path_list found = files_matching("/usr/share/vulkan/icd.d/lvp_icd*.json");
    cr_assert_gt(found.count, 0, "install mesa-vulkan-drivers");
    return formatted("VK_ICD_FILENAMES=%s", found.paths[0]);
}

static inline char *test_layer_setting(void)
{
    char *folder = scratch_folder();
    file_put(formatted("%s/layer.json", folder),
             formatted("{\"file_format_version\": \"1.0.0\", \"layer\": {\"name\": "
                       "\"VK_LAYER_TEST_device\", \"type\": \"GLOBAL\", \"library_path\": \"%s\", "
                       "\"api_version\": \"1.3.0\", \"implementation_version\": \"1\", "
                       "\"description\": \"\"}}",
                       host_path("vulkan/layer_plugin.so")));
    return formatted("VK_LAYER_PATH=%s", folder);
}

#define COUNTS "PERFSHIM_COUNTERS=vulkan,regions,compile"
#define TIMES "PERFSHIM_COUNTERS=vulkan-times,regions,compile"
#define TEST_LAYER test_layer_setting(), "VK_INSTANCE_LAYERS=VK_LAYER_TEST_device"

#define WORK(...) LIST(host_path("vulkan/work"), __VA_ARGS__)
#define LAVAPIPE(command, ...) \
    RUN_OK(.argv = (command), .env = LIST(lavapipe_setting(), __VA_ARGS__))
#define ALONE(command, ...) \
    RUN_OK(.argv = (command), .env = LIST(lavapipe_setting(), __VA_ARGS__), .alone = true)

static inline struct csv *rows_of(const struct run *run, const char *table, const char *column,
                                  const char *value)
{
    return csv_where(run_table(run, NULL, table), column, value);
}

/* `rows` must be one row, with this number in the column. */
#define EXPECT(rows, column, expected) expect_cell((rows), (column), (expected), __LINE__)

static inline void expect_cell(const struct csv *rows, const char *column, int64_t expected,
                               int line)
{
    cr_assert_eq(rows->row_count, 1, "line %d: %zu rows of\n%s", line, rows->row_count, rows->text);
    cr_expect_eq(csv_integer(rows, 0, column), expected, "line %d: %s is not %ld in\n%s", line,
                 column, expected, rows->text);
}

static inline void expect_kernel(const struct run *run, const char *kernel, int64_t launches,
                                 int64_t untimed)
{
    struct csv *row = rows_of(run, "gpu_kernels", "kernel", kernel);
    EXPECT(row, "launches", launches);
    EXPECT(row, "untimed", untimed);
}

static inline int64_t vulkan_warnings(const struct run *run)
{
    return process_has_table(process_folder(run->folder, NULL), "warnings")
               ? csv_sum(csv_matching(run_table(run, NULL, "warnings"), "collector", "vulkan*"),
                         "count")
               : 0;
}
