/* The json format: {"perfshim", "findings", "schema": {TABLE: ...}, "tables": {TABLE: [ROW...]}}.
 *
 * Rows arrive process by process but are written table by table, so each table is first spooled to
 * a temporary file. */
#include "report/command/export.h"
#include "report/command/selection.h"
#include "report/command/table_json.h"

#include <errno.h>
#include <unistd.h>

struct spool {
    FILE *file;
    size_t row_count;
    int error;
};

static FILE *open_spool_file(void)
{
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp(NULL, &path, NULL);
    if (descriptor < 0) {
        return NULL;
    }
    unlink(path);
    return fdopen(descriptor, "w+");
}

static void put(FILE *file, json_t *value)
{
    json_dumpf(value, file, TABLE_JSON_FLAGS);
    json_decref(value);
}

static void spool_row(struct sheet *sheet, const struct value *values, void *context)
{
    (void)context;
    struct spool *spool = sheet->output;
    if (spool->row_count++ == 0 && !(spool->file = open_spool_file())) {
        spool->error = errno;
    }
    if (!spool->file) {
        return;
    }
    json_t *row = json_object();
    for (size_t i = 0; i < sheet->shown->len; i++) {
        int position = sheet_shown(sheet, i);
        json_object_set_new_nocheck(row, sheet_column(sheet, position)->name,
                                    table_json_value(sheet->names, values[position]));
    }
    fputs(spool->row_count > 1 ? ",\n" : "\n", spool->file);
    put(spool->file, row);
}

/* Returns an errno. */
static int copy_spool(struct spool *spool, FILE *file)
{
    if (!spool->file) {
        return spool->error;
    }
    int error = fseek(spool->file, 0, SEEK_SET) != 0 ? errno : 0;
    char buffer[BUFSIZ];
    for (size_t got; (got = fread(buffer, 1, sizeof buffer, spool->file)) > 0;) {
        fwrite(buffer, 1, got, file);
    }
    error = !error && ferror(spool->file) ? EIO : error;
    fclose(spool->file);
    return error;
}

static json_t *schema_of(const GPtrArray *sheets)
{
    json_t *schema = json_object();
    for (size_t i = 0; i < sheets->len; i++) {
        const struct sheet *sheet = sheets->pdata[i];
        json_t *columns = json_array();
        for (size_t nth = 0; nth < sheet->shown->len; nth++) {
            json_array_append_new(columns,
                                  table_json_column(sheet_column(sheet, sheet_shown(sheet, nth))));
        }
        json_object_set_new(schema, sheet->declaration->name,
                            json_pack("{ss so}", "description", sheet->declaration->description,
                                      "columns", columns));
    }
    return schema;
}

static int write_tables(struct run_set *set, GPtrArray *sheets, FILE *file)
{
    struct spool spools[PROFILE_MAX_TABLES] = {0};
    for (size_t i = 0; i < sheets->len; i++) {
        ((struct sheet *)sheets->pdata[i])->output = &spools[i];
    }
    int error = selection_each_row(set, sheets, spool_row, NULL) ? 0 : ENOMEM;
    for (size_t i = 0; i < sheets->len; i++) {
        const struct sheet *sheet = sheets->pdata[i];
        fprintf(file, "%s\n\"%s\":[", i > 0 ? "," : "", sheet->declaration->name);
        int copy_error = copy_spool(&spools[i], file);
        error = error ? error : copy_error;
        fputs("]", file);
    }
    return error
               ? command_fail("cannot keep the rows in %s: %s", g_get_tmp_dir(), g_strerror(error))
               : STATUS_FINE;
}

static int write_stream(struct run_set *set, FILE *file)
{
    g_autoptr(GPtrArray) sheets = selection_plan(set);
    enum naming naming = selection_options.lines ? NAMING_LINES : NAMING_FUNCTIONS;
    struct summary *summary = sheets ? summary_read(set, naming) : NULL;
    if (!summary) {
        return STATUS_BAD_INPUT;
    }
    fputs("{\"perfshim\":\"" PERFSHIM_VERSION "\",\n\"findings\":", file);
    put(file, table_json_findings(summary));
    summary_free(summary);
    fputs(",\n\"schema\":", file);
    put(file, schema_of(sheets));
    fputs(",\n\"tables\":{", file);
    int status = write_tables(set, sheets, file);
    fputs("}}\n", file);
    return status;
}

static struct export_format json = {
    "json",
    ".json",
    .takes_selection = true,
    .write_stream = write_stream,
};
REGISTER(export_format, json);
