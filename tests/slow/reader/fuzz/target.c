/* libFuzzer's target: the input is a recording, read twice over so that merging is tried too. */
#include "collectors/functions/typed_names.h"
#include "report/check/limit.h"
#include "report/core/base/hash.h"
#include "report/core/run_files.h"
#include "report/core/symbols/perf_map.h"
#include "report/debuginfo/compression.h"
#include "report/debuginfo/saved_lines.h"
#include "report/debuginfo/symbol_index.h"
#include "report/formats/csv_widen.h"
#include "report/formats/export.h"
#include "report/formats/listing.h"
#include "report/formats/selection.h"
#include "report/lines/line_texts.h"
#include "report/stacks/stack_measures.h"
#include "report/summary/missing.h"
#include "report/summary/summary.h"
#include "tests/support/random.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

REGISTRY_DECLARE(subcommand);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

/* Most of libFuzzer's own changes break the chain of records. These keep it, and give cells that
 * were in use the values that arithmetic trips over. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    static const cell extremes[] = {0,         1,         2,         7,          -1,
                                    1LL << 32, 1LL << 62, INT64_MAX, -INT64_MAX, CELL_UNKNOWN};
    struct random random = {seed};
    if (seed % 4 == 0 || size < sizeof(struct recording_header)) {
        return LLVMFuzzerMutate(bytes, size, capacity);
    }
    for (uint64_t tries = random_below(&random, 200); tries > 0; tries--) {
        cell *target = (cell *)bytes + random_below(&random, size / sizeof(cell));
        if (*target > 0 && *target < INT32_MAX) {
            *target = extremes[random_below(&random, COUNT_OF(extremes))];
        }
    }
    return size;
}

/* The command reads into a buffer with room to spare, which would hide a read past the end. */
static void read_in_place(const uint8_t *bytes, size_t size)
{
    struct arena arena = {0};
    struct name_pool names = {0};
    profile_read(&(struct profile){0},
                 &(struct profile_input){bytes, size, .arena = &arena, .names = &names});
    arena_release(&arena);
    name_pool_release(&names);
}

static char *file_holding(const uint8_t *bytes, size_t size, int *descriptor)
{
    *descriptor = memfd_create("recording", 0);
    g_assert(write(*descriptor, bytes, size) == (ssize_t)size);
    return g_strdup_printf("/proc/self/fd/%d", *descriptor);
}

static void run_subcommand(const char *const *words)
{
    g_auto(GStrv) copy = g_strdupv((char **)words);
    g_autofree char **argv = g_memdup2(copy, (g_strv_length(copy) + 1) * sizeof *copy);
    REGISTRY_EACH(subcommand, entry) {
        if (strcmp((*entry)->name, words[0]) == 0) {
            command_run(*entry, (int)g_strv_length(copy), argv);
        }
    }
}

/* libFuzzer has closed stdout. */
static void use_in_some_way(struct run_set *set, size_t way)
{
    static const char *const formats[] = {"json", "html", "pprof", "folded", "trace"};
    const char *first = set->paths[0];
    const char *other = getenv("FUZZ_OTHER_RUN") ? getenv("FUZZ_OTHER_RUN") : first;
    size_t use = way / 6 % 12;
    selection_options = (struct selection_options){.total = way % 2, .limit = way % 3};
    if (use < COUNT_OF(formats)) {
        export_find(formats[use], NULL)->write_stream(set, stdout);
    } else if (use == COUNT_OF(formats)) {
        listing_print_tables(set);
    } else if (use == COUNT_OF(formats) + 1) {
        run_subcommand((const char *[]){"diff", first, other, NULL});
    } else if (use == COUNT_OF(formats) + 2) {
        /* A flag keeps its value, and giving it again would leak the first. */
        static size_t checks;
        run_subcommand(
            (const char *[]){"check", first, checks++ ? NULL : "--baseline", other, NULL});
    } else {
        struct screen screen = screen_open(stdout);
        summary_show(set, 0, &screen);
        screen_close(&screen, stdout);
    }
}

/* The same bytes stand for each other file that is read in a run's folder, and for a limit. */
static void read_as_other_files(const uint8_t *bytes, size_t size)
{
    static const char *const names[] = {("a.b.1/" RECORDING_FILE_NAME), RUN_ENDINGS_FILE_NAME,
                                        "process.csv"};
    g_autofree char *run = g_dir_make_tmp(NULL, NULL);
    g_autofree char *process = g_build_filename(run, "a.b.1", NULL);
    g_assert(mkdir(process, 0700) == 0);
    g_autofree char *text = g_utf8_make_valid((const char *)bytes, (gssize)size);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        g_ptr_array_add(paths, g_build_filename(run, names[i], NULL));
        g_file_set_contents_full(paths->pdata[i], i < 2 ? (const char *)bytes : text,
                                 i < 2 ? (gssize)size : -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    }
    struct run_set *set = run_set_open_quietly(&run, 1);
    if (set) {
        g_ptr_array_unref(missing_folders(set));
    }
    run_set_close(set);
    struct profile_input copy = {0};
    recording_file_read(paths->pdata[0], &(struct seen_ending){true, (int)size, 1, 1, 1}, &copy);
    g_free((void *)copy.bytes);
    g_autofree char *line = g_strdup_printf("a[b=c].d != %.200s", text + strlen(text) / 2);
    g_autofree char *problem = NULL;
    struct limit *limit = limit_parse(limit_without_comment(line), &problem);
    g_clear_pointer(&limit, limit_free);
    for (size_t i = 0; i < paths->len; i++) {
        unlink(paths->pdata[i]);
    }
    rmdir(process);
    rmdir(run);
}

static void append_launches(GString *launches, GString *endings, const uint8_t *bytes, size_t size)
{
    static const char *const words[] = {
        "make", "sh", "-c",  "gcc",  "ccache", "ar",  "ld",      "rustc",    "go",       "cmake",
        "-E",   "-o", "a.c", "../b", "-",      "",    "python3", "-m",       "x > 'y",   "--plugin",
        "-x",   "rm", "/",   "gen",  "meson",  "env", "\1-o 'a", "\1b.c -c", "configure"};
    struct random random = {hash_bytes(0, bytes, size)};
    int64_t now_ns = g_get_real_time() * 1000;
    for (size_t i = 0; i < 60; i++) {
        g_autoptr(GString) texts = g_string_new(NULL);
        for (uint64_t left = random_below(&random, 9); left > 0; left--) {
            g_string_append(texts, words[random_below(&random, COUNT_OF(words))]);
            g_string_append_c(texts, '\0');
        }
        struct recorded_launch head = {sizeof head + texts->len, random_below(&random, 9) == 0,
                                       now_ns + (int64_t)random_below(&random, 1 << 30),
                                       (int32_t)random_below(&random, 20),
                                       .child = (int32_t)random_below(&random, 20)};
        g_string_append_len(launches, (const char *)&head, sizeof head);
        g_string_append_len(launches, texts->str, (gssize)texts->len);
        struct recorded_ending ending = {head.unix_ns + (int64_t)random_below(&random, 1 << 29),
                                         .parent = head.parent, .child = head.child,
                                         .cpu_ns = (int64_t)random_below(&random, UINT64_MAX) >> i};
        g_string_append_len(endings, (const char *)&ending, i % 4 ? sizeof ending : 0);
    }
    g_string_append_len(launches, (const char *)bytes + size / 2, (gssize)MIN(size / 2, 300));
}

/* The bytes are the recording of a build's first process, and choose the commands that it ran. */
static void read_as_build(const uint8_t *bytes, size_t size, size_t way)
{
    g_autoptr(GString) recording = g_string_new_len((const char *)bytes, (gssize)size);
    g_autoptr(GString) launches = g_string_new(NULL);
    g_autoptr(GString) endings = g_string_new(NULL);
    append_launches(launches, endings, bytes, size);
    const GString *contents[] = {recording, launches, endings};
    g_autofree char *run = g_dir_make_tmp(NULL, NULL);
    g_autofree char *process = g_build_filename(run, "a.b.1", NULL);
    g_assert(mkdir(process, 0700) == 0);
    char *paths[] = {g_build_filename(process, RECORDING_FILE_NAME, NULL),
                     g_build_filename(run, RUN_LAUNCHES_FILE_NAME, NULL),
                     g_build_filename(run, RUN_ENDINGS_FILE_NAME, NULL)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        g_file_set_contents_full(paths[i], contents[i]->str, (gssize)contents[i]->len,
                                 G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    }
    struct run_set *set = run_set_open_quietly(&run, 1);
    if (set) {
        use_in_some_way(set, way);
    }
    run_set_close(set);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        unlink(paths[i]);
        g_free(paths[i]);
    }
    rmdir(process);
    rmdir(run);
}

/* The seeds' own hints reach every report. This gives any text to the parser of measures too. */
static void read_as_hints(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_strndup((const char *)bytes + size / 2, MIN(size / 2, 200));
    g_autofree char *hints = g_strconcat("rank ", text, ";measure ", text, NULL);
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_ptr_array_add(tables, &(struct table_declaration){"table", .hints = hints});
    g_array_unref(stack_sources_of(tables));
}

static void read_as_arguments_and_csv(const uint8_t *bytes, size_t size)
{
    static const char alphabet[] = "a,,==\"\"%2C'\r\n";
    size_t length = MIN(size / 2, 200);
    g_autofree char *text = g_malloc0(length + 1);
    for (size_t i = 0; i < length; i++) {
        text[i] = alphabet[(bytes[size / 2 + i] + i * i / 7) % strlen(alphabet)];
    }
    g_strfreev(sweep_split(text, size % 2));
    g_autoptr(GPtrArray) header = csv_widen_header(text, length);
    if (header) {
        g_autofree struct output *output = g_new(struct output, 1);
        output_attach(output, -1);
        csv_widen(output, text, length, header->len, header);
    }
}

static void read_as_function_patterns(const uint8_t *bytes, size_t size)
{
    static const char alphabet[] = "ab*?[]!-<>(), :";
    g_autofree char *text = g_strndup((const char *)bytes + size / 2, MIN(size / 2, 200));
    for (char *at = text; *at; at++) {
        *at = g_ascii_isalpha(*at) ? *at : alphabet[(uint8_t)*at % strlen(alphabet)];
    }
    struct text_span list = typed_text_of(text);
    for (struct text_span pattern; typed_names_next(&list, &pattern);) {
        typed_names_match(pattern, text);
    }
}

/* A recording is a poor start for a perf map, so its bytes are also mapped onto a map's alphabet.
 */
static void read_as_perf_map(const uint8_t *bytes, size_t size, bool translates)
{
    static const char alphabet[] = "0011ff8x   \n\npy:";
    g_autofree uint8_t *text = g_memdup2(bytes, size);
    for (size_t i = 0; translates && i < size; i++) {
        text[i] = (uint8_t)alphabet[(text[i] + i * i / 7) % strlen(alphabet)];
    }
    static const uint64_t addresses[] = {0x11, 0, UINT64_MAX, 0xff0, 1, 0x101};
    struct symbol_query queries[COUNT_OF(addresses)] = {0};
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        queries[i].address = addresses[i];
        queries[i].next = i + 1 < COUNT_OF(queries) ? &queries[i + 1] : NULL;
    }
    int file;
    g_free(file_holding(text, size, &file));
    struct arena arena = {0};
    perf_map_search(file, queries, &arena);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        char name[8];
        g_assert(queries[i].name_count == 0 ||
                 !perf_map_name(file, &queries[i], name, sizeof name) || !strchr(name, '\n'));
    }
    arena_release(&arena);
    close(file);
}

/* A recording is a poor start for saved lines too, so its bytes also damage a real file of them. */
static void read_as_saved_lines(const uint8_t *bytes, size_t size)
{
    g_autoptr(GVariant) valid = g_variant_ref_sink(g_variant_new_parsed(
        "(['main', 'a.c'], [([byte 1, 2], int64 5, [(uint64 16, uint32 0, uint32 1, uint32 7), "
        "(16, 0, 9, 8), (32, 9, 0, 0)]), ([3], 6, [])])"));
    size_t length = g_variant_get_size(valid);
    uint8_t *damaged = g_memdup2(g_variant_get_data(valid), length);
    for (size_t i = size / 2; i + 1 < size && i < size / 2 + 8; i += 2) {
        damaged[(bytes[i] + size) % length] ^= bytes[i + 1];
    }
    GBytes *inputs[] = {g_bytes_new(bytes, size), g_bytes_new_take(damaged, length)};
    struct saved_lines lines = {0};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        saved_lines_parse(&lines, inputs[i]);
        g_bytes_unref(inputs[i]);
    }
    saved_lines_release(&lines);
}

static void look_up_symbols(Elf *elf, uint64_t address)
{
    struct symbol_index index = {0};
    symbol_index_build(&index, elf);
    symbol_index_find(&index, index.lowest + address);
    symbol_index_find(&index, UINT64_MAX);
    symbol_index_release(&index);
}

/* The bytes damage the program in FUZZ_PROGRAM, which has zstd sections and MiniDebugInfo. */
static void read_as_program(const uint8_t *bytes, size_t size)
{
    const char *path = getenv("FUZZ_PROGRAM");
    g_autofree char *image = NULL;
    size_t length;
    if (!path || !g_file_get_contents(path, &image, &length, NULL)) {
        return;
    }
    struct random random = {hash_bytes(0, bytes, size)};
    for (uint64_t left = random_below(&random, 60); left > 0; left--) {
        image[random_below(&random, length)] = (char)random_below(&random, 256);
    }
    elf_version(EV_CURRENT);
    g_autoptr(GPtrArray) buffers = g_ptr_array_new_with_free_func(g_free);
    Elf *elf = elf_memory(image, length);
    compression_unpack_zstd(elf, buffers);
    Elf *mini_debug = compression_open_mini_debug(elf, buffers);
    look_up_symbols(elf, random_below(&random, 400));
    look_up_symbols(mini_debug, random_below(&random, 400));
    elf_end(mini_debug);
    elf_end(elf);
}

/* Each "@" of `shape` becomes a JSON value that the bytes choose, often of the wrong type. */
static void write_json(const char *path, const char *shape, const uint8_t *bytes, size_t size)
{
    static const char *const values[] = {
        "null",        "7",       "{}",         "[]",           "\"\"",           "[1, \"a\"]",
        "\"\\n \\r\"", "\"%%t\"", "\"!a\\\\\"", "{\"1\": [1]}", "{\"1\": \"a\"}", "\"\\u00e9\\n\"",
    };
    g_autoptr(GString) json = g_string_new(shape);
    for (size_t i = size / 2; i < size && strchr(json->str, '@'); i++) {
        g_string_replace(json, "@", values[(bytes[i] + size + i) % COUNT_OF(values)], 1);
    }
    g_file_set_contents_full(path, json->str, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

/* The bytes stand for a source file, and shape a notebook and the saved text of lines. */
static void read_as_sources(const uint8_t *bytes, size_t size, bool translates)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *source = g_build_filename(folder, "a.py", NULL);
    g_autofree char *notebook = g_build_filename(folder, "a.ipynb", NULL);
    g_autofree char *saved = g_build_filename(folder, LINE_TEXTS_FILE_NAME, NULL);
    static const char alphabet[] = "aaab  \t\r\n\n";
    g_autofree char *text = g_memdup2(bytes, size);
    size_t length = 1 + size % MIN(size, 3000);
    for (size_t i = 0; translates && i < length; i++) {
        text[i] = alphabet[(bytes[i] + i * i / 7) % strlen(alphabet)];
    }
    g_file_set_contents_full(source, text, (gssize)length, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    write_json(notebook, "{\"cells\": [@, {\"source\": @}, {\"source\": [@, @, @]}]}", bytes, size);
    g_autofree char *shape = g_strdup_printf("{\"%s\": @, \"b.py\": {\"1\": @}}", source);
    write_json(saved, size % 5 ? shape : "@", bytes, size);

    struct process process = {.folder = folder,
                              .recording = RECORDING_FILE_NAME,
                              .kept_command = notebook,
                              .started_unix_ns = INT64_MAX};
    /* Notebooks are read once for each address of a set, so each set is a new block. */
    g_autofree struct run_set *set = g_new(struct run_set, 1);
    *set = (struct run_set){&process, .count = 1, .saves_lines = true};
    struct line_texts *texts = line_texts_open(set, &process);
    const char *files[] = {source, "b.py", "/ipykernel_1/1.py"};
    for (uint32_t i = 0; i < 4 * COUNT_OF(files); i++) {
        const struct name *file = name_pool_string(&set->names, files[i % COUNT_OF(files)]);
        line_texts_get(texts, &(struct frame_place){.file = file, .line = i * i / 9});
    }
    line_texts_close(texts);
    name_pool_release(&set->names);
    unlink(source);
    unlink(notebook);
    unlink(saved);
    rmdir(folder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int descriptors[2];
    char *paths[] = {file_holding(bytes, size, &descriptors[0]),
                     file_holding(bytes, size, &descriptors[1])};
    read_in_place(bytes, size);
    size_t way = size;
    for (size_t i = 0; i < size; i += 61) {
        way += bytes[i];
    }
    if (way % 7 == 0 && size > 0) {
        read_as_other_files(bytes, size);
        read_as_build(bytes, size, way / 7);
        read_as_hints(bytes, size);
        read_as_arguments_and_csv(bytes, size);
        read_as_function_patterns(bytes, size);
        read_as_saved_lines(bytes, size);
        read_as_program(bytes, size);
        read_as_sources(bytes, size, way % 3);
        read_as_perf_map(bytes, size, way % 2);
    }
    struct run_set *set = run_set_open_quietly(paths, 1 + way % 5 % 2);
    if (set) {
        use_in_some_way(set, way);
    }
    run_set_close(set);
    for (size_t i = 0; i < 2; i++) {
        close(descriptors[i]);
        g_free(paths[i]);
    }
    return 0;
}
