#include "report/runs/run_set.h"

#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/core/base/assertion.h"
#include "report/core/symbols/saved_frames.h"
#include "report/debuginfo/debuginfo.h"
#include "report/runs/derived_tables.h"
#include "report/runs/large_build.h"
#include "report/runs/run_declarations.h"
#include "report/runs/run_endings.h"
#include "report/runs/run_search.h"
#include "report/runs/sweep.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define MAX_PROBLEMS_SHOWN 10
/* The command lines of a large build would take more memory than all else. */
#define MAX_COMMANDS_KEPT 1000

const char *run_set_keep(struct run_set *set, const char *string)
{
    const char *kept = arena_copy(&set->arena, string, strlen(string));
    return kept ? kept : "";
}

static void note_problem(struct run_set *set, struct process *process, const char *problem)
{
    if (!problem || process->problem) {
        return;
    }
    process->problem = problem;
    if (++set->problem_count <= MAX_PROBLEMS_SHOWN && !set->is_quiet) {
        command_warn(
            "%s: %s%s", process->recording, problem,
            g_str_has_suffix(process->recording, ".csv") ? "; name the folder that it is in" : "");
    }
}

static bool is_wanted(const char *name, void *context)
{
    const struct run_pass *pass = context;
    return pass->tables ? g_strv_contains(pass->tables, name)
                        : pass->wants_table(name, pass->context);
}

static void show_declaration(const struct table_declaration *declaration, void *context)
{
    const struct run_pass *pass = context;
    pass->declared(declaration, pass->context);
}

static bool read_profile(struct profile *profile, struct profile_input input, const char *folder,
                         bool saves_names)
{
    if (!input.namer) {
        return profile_read(profile, &input);
    }
    debuginfo_enter_folder(input.namer, folder);
    if (!saves_names) {
        return profile_read(profile, &input);
    }
    struct saved_frames_writer saver;
    int descriptor = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    input.namer = saved_frames_begin(&saver, input.namer, descriptor);
    bool is_read = profile_read(profile, &input);
    saved_frames_end(&saver);
    close(descriptor);
    return is_read;
}

static bool pass_reads(const struct run_pass *pass, const char *table)
{
    return (!pass->tables && !pass->wants_table) || is_wanted(table, (void *)pass);
}

static bool pass_has_sources(const struct run_pass *pass, const struct derivation *derivation)
{
    bool has_all = pass->naming == NAMING_LINES;
    for (void **source = derivation->sources->pdata; has_all && *source; source++) {
        has_all = pass_reads(pass, *source);
    }
    return has_all;
}

/* Its sources are read again unless the pass has them already. */
static void add_derived(struct run_set *set, const struct process *process,
                        const struct run_pass *pass, struct profile_input input,
                        const struct derivation *derivation, struct profile *profile)
{
    struct profile again;
    bool has_sources = !derivation->sources->pdata[0] || pass_has_sources(pass, derivation);
    input.namer = naming_namer(NAMING_LINES);
    input.wants_table = is_wanted;
    input.declared = NULL;
    input.context = &(struct run_pass){.tables = (const char *const *)derivation->sources->pdata};
    struct table *table = table_create(derivation->declaration, input.arena, input.names);
    if (!table || profile->table_count == PROFILE_MAX_TABLES ||
        (!has_sources && !read_profile(&again, input, process->folder, false))) {
        return;
    }
    if (set->saves_lines && derivation->sources->pdata[0]) {
        debuginfo_save_frames(input.namer);
    }
    derivation->maker->fill(set, process, has_sources ? profile : &again, table);
    table_finish(table);
    profile->tables[profile->table_count++] = table;
}

void run_set_visit(struct run_set *set, const struct process *process, const struct run_pass *pass)
{
    /* A visit may start another, which then finds no spare arena. */
    struct arena arena = set->spare_arena;
    set->spare_arena = (struct arena){0};
    struct profile_input input = {
        .arena = &arena,
        .names = &set->names,
        .namer = naming_namer(pass->naming),
        .wants_table = pass->tables || pass->wants_table ? is_wanted : NULL,
        .declared = pass->declared ? show_declaration : NULL,
        .context = (void *)pass,
        .unread_columns = pass->unread_columns,
        .cache = &set->cache,
    };
    ASSERT(process >= set->processes && process < set->processes + set->count);
    struct process *own = &set->processes[process - set->processes];
    struct profile profile = {0};
    const char *problem = recording_file_read(process->recording, &process->seen_ending, &input);
    own->is_readable =
        !problem && read_profile(&profile, input, process->folder, pass->saves_names);
    note_problem(set, own, problem ? problem : profile.problem);
    if (own->is_readable) {
        own->ended = profile.ended;
        own->ended_unaware = profile.ended_unaware;
        for (size_t i = 0; i < set->derivations->len; i++) {
            const struct derivation *derivation =
                &g_array_index(set->derivations, struct derivation, i);
            if (pass_reads(pass, derivation->declaration->name)) {
                add_derived(set, process, pass, input, derivation, &profile);
            }
        }
        derived_tables_add_losses(set, process, &profile);
        pass->visit(process, &profile, pass->context);
    }
    g_free((void *)input.bytes);
    arena_reset(&arena);
    arena_release(&set->spare_arena);
    set->spare_arena = arena;
}

void run_set_each(struct run_set *set, const struct run_pass *pass)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!set->is_quiet) {
            progress_show("reading", i, set->count);
        }
        if (set->processes[i].is_readable) {
            run_set_visit(set, &set->processes[i], pass);
        }
    }
    progress_end();
}

static int64_t integer_of(long double number)
{
    return number >= 0 && number <= INT64_MAX ? (int64_t)number : PROCESS_UNKNOWN;
}

static int64_t integer_in(const struct table *table, const char *column)
{
    return integer_of(cells_number(table, cells_row(table, 0), column));
}

static void read_tags(struct run_set *set, struct process *process, const struct table *table)
{
    struct process_tag *tags = table ? arena_take(&set->arena, table->row_count * sizeof *tags) : 0;
    process->tags = tags;
    process->tag_count = 0;
    for (size_t i = 0; tags && i < table->row_count; i++) {
        tags[process->tag_count++] = (struct process_tag){
            .key = cells_text(table, table->rows[i], "name"),
            .value = cells_text(table, table->rows[i], "value"),
        };
    }
}

struct identity_pass {
    struct run_set *set;
    GPtrArray *declared; /* by the recording being read */
    bool trusts_damaged;
    GHashTable *adopted; /* of the cache's declarations */
};

static void note_declaration(const struct table_declaration *declaration, void *context)
{
    g_ptr_array_add(((struct identity_pass *)context)->declared, (void *)declaration);
}

static void read_usage(struct process *process, const struct table *table)
{
    process->executable = cells_text(table, cells_row(table, 0), "executable");
    process->working_folder = cells_text(table, cells_row(table, 0), "working_folder");
    process->start_folder = cells_text(table, cells_row(table, 0), "start_folder");
    process->wall_ns = integer_in(table, "wall_ns");
    process->exit_code = integer_in(table, "exit_code");
    process->cpus = integer_in(table, "cpus");
    long double cpu_ns = cells_sum(table, "user_ns") + cells_sum(table, "system_ns");
    process->cpu_ns = integer_of(cpu_ns);
    process->memory_bytes = integer_of(
        fminl(cells_sum(table, "machine_bytes"), cells_sum(table, "memory_limit_bytes")));
}

static void read_identity(const struct process *visited, const struct profile *profile,
                          void *context)
{
    const struct identity_pass *pass = context;
    struct run_set *set = pass->set;
    for (size_t i = 0; i < pass->declared->len; i++) {
        const struct table_declaration *met = pass->declared->pdata[i];
        bool is_trusted =
            !visited->problem || (pass->trusts_damaged && !run_set_declaration(set, met->name));
        if (is_trusted && (declaration_cache_is_full(&set->cache.declarations) ||
                           g_hash_table_add(pass->adopted, (void *)met))) {
            run_declarations_adopt(set, met);
        }
    }
    struct process *process = &set->processes[visited - set->processes];
    const struct table *table = profile_table(profile, "process");
    process->program = cells_text(table, cells_row(table, 0), "program");
    process->host = cells_text(table, cells_row(table, 0), "host");
    const struct name *command = cells_name(table, cells_row(table, 0), "command");
    process->kept_command = command ? command->text : NULL;
    process->counters = cells_text(table, cells_row(table, 0), "counters");
    process->pid = integer_in(table, "pid");
    process->ppid = integer_in(table, "ppid");
    process->rank = integer_in(table, "rank");
    process->ranks = integer_in(table, "ranks");
    process->started_unix_ns = integer_in(table, "started_unix_ns");
    process->max_rss_bytes = integer_in(table, "max_rss_bytes");
    read_usage(process, table);
    process->as_of_unix_ns = profile->as_of_unix_ns;
    read_tags(set, process, profile_table(profile, "tags"));
}

static int by_start(const void *left_item, const void *right_item)
{
    const struct process *left = left_item;
    const struct process *right = right_item;
    if (left->started_unix_ns != right->started_unix_ns) {
        return left->started_unix_ns < right->started_unix_ns ? -1 : 1;
    }
    return strverscmp(left->name, right->name);
}

/* A snapshot has the names of its original, and so may two runs in containers. */
static const char *unique_name(struct run_set *set, GHashTable *taken, const char *real_path)
{
    g_autofree char *folder = g_path_get_dirname(real_path);
    bool has_other_name = !g_str_has_suffix(real_path, "/" RECORDING_FILE_NAME);
    const char *path = has_other_name ? real_path : folder;
    const char *start = strrchr(path, '/');
    const struct name *name = name_pool_string(&set->names, start + 1);
    while (name && g_hash_table_contains(taken, name) && start > path) {
        start = memrchr(path, '/', (size_t)(start - path));
        name = name_pool_string(&set->names, start + 1);
    }
    g_hash_table_add(taken, (void *)name);
    return name ? name->text : "";
}

/* As realpath, but it resolves a run's folder once for all its processes. */
static char *real_folder_of(const char *folder, GHashTable *real_parents)
{
    g_autofree char *name = g_path_get_basename(folder);
    char target;
    if (name[0] == '.' || readlink(folder, &target, sizeof target) >= 0) {
        return realpath(folder, NULL);
    }
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!g_hash_table_contains(real_parents, parent)) {
        g_hash_table_insert(real_parents, g_strdup(parent), realpath(parent, NULL));
    }
    const char *real_parent = g_hash_table_lookup(real_parents, parent);
    return real_parent ? g_build_filename(real_parent, name, NULL) : NULL;
}

/* A recording that is reached by two of the paths counts once. */
static void add_processes(struct run_set *set, const GPtrArray *recordings)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    set->processes = g_new(struct process, recordings->len);
    for (size_t i = 0; i < recordings->len; i++) {
        const char *recording = recordings->pdata[i];
        g_autofree char *folder = g_path_get_dirname(recording);
        g_autofree char *file = g_path_get_basename(recording);
        g_autofree char *real_folder = real_folder_of(folder, parents);
        char *real_path = g_build_filename("/", real_folder ? real_folder : folder, file, NULL);
        if (!g_hash_table_add(seen, real_path)) {
            continue;
        }
        set->processes[set->count++] = (struct process){
            .name = unique_name(set, names, real_path),
            .folder = run_set_keep(set, folder),
            .recording = run_set_keep(set, recording),
            .program = "",
            .host = "",
            .counters = "",
            .executable = "",
            .working_folder = "",
            .start_folder = "",
            .ended = "",
            .is_readable = true,
            .pid = PROCESS_UNKNOWN,
            .ppid = PROCESS_UNKNOWN,
            .rank = PROCESS_UNKNOWN,
            .ranks = PROCESS_UNKNOWN,
            .started_unix_ns = PROCESS_UNKNOWN,
            .wall_ns = PROCESS_UNKNOWN,
            .cpu_ns = PROCESS_UNKNOWN,
            .exit_code = PROCESS_UNKNOWN,
            .max_rss_bytes = PROCESS_UNKNOWN,
        };
    }
}

/* Intact recordings declare first, so that a damaged one cannot change how they are merged. */
static void identify(struct run_set *set, bool damaged)
{
    static const char *const identity_tables[] = {"process", "tags", NULL};
    g_autoptr(GPtrArray) declared = g_ptr_array_new();
    g_autoptr(GHashTable) adopted = g_hash_table_new(NULL, NULL);
    struct run_pass pass = {
        .tables = identity_tables,
        .unread_columns =
            (const char *const[]){"started", set->count > MAX_COMMANDS_KEPT ? "command" : NULL,
                                  NULL},
        .declared = note_declaration,
        .visit = read_identity,
        .context = &(struct identity_pass){set, declared, damaged, adopted},
    };
    for (size_t i = 0; i < set->count; i++) {
        const struct process *process = &set->processes[i];
        if (!set->is_quiet && !damaged) {
            progress_show("finding", i, set->count);
        }
        if (process->is_readable && (process->problem != NULL) == damaged) {
            g_ptr_array_set_size(declared, 0);
            run_set_visit(set, process, &pass);
        }
    }
    progress_end();
}

static bool identify_all(struct run_set *set)
{
    identify(set, false);
    identify(set, true);
    if (set->problem_count > MAX_PROBLEMS_SHOWN && !set->is_quiet) {
        command_warn("%zu more recordings are incomplete", set->problem_count - MAX_PROBLEMS_SHOWN);
    }
    qsort(set->processes, set->count, sizeof set->processes[0], by_start);
    run_endings_match(set);
    large_build_mark(set);
    derived_tables_declare(set);
    for (size_t i = 0; i < set->count; i++) {
        if (set->processes[i].is_readable) {
            return true;
        }
    }
    return false;
}

static struct run_set *open_set(char *const *paths, size_t count, bool is_quiet)
{
    g_autoptr(GPtrArray) recordings = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *failure = run_search(paths[i], recordings);
        if (failure) {
            if (!is_quiet) {
                command_warn("%s", failure);
            }
            return NULL;
        }
    }
    if (recordings->len == 0) {
        return NULL;
    }
    struct run_set *set = g_new0(struct run_set, 1);
    set->is_quiet = is_quiet;
    set->declarations = g_ptr_array_new_with_free_func(run_declarations_free);
    set->derivations = g_array_new(false, false, sizeof(struct derivation));
    set->paths = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        set->paths[i] = g_strdup(paths[i]);
    }
    add_processes(set, recordings);
    if (!identify_all(set)) {
        run_set_close(set);
        return NULL;
    }
    return set;
}

struct run_set *run_set_open(char *const *paths, size_t count)
{
    return open_set(paths, count, false);
}

struct run_set *run_set_open_quietly(char *const *paths, size_t count)
{
    return open_set(paths, count, true);
}

void run_set_close(struct run_set *set)
{
    if (!set) {
        return;
    }
    g_ptr_array_unref(set->declarations);
    g_array_unref(set->derivations);
    g_clear_pointer(&set->sweep, sweep_free);
    g_strfreev(set->paths);
    g_free(set->processes);
    name_pool_release(&set->names);
    arena_release(&set->arena);
    arena_release(&set->spare_arena);
    profile_cache_release(&set->cache);
    g_free(set);
}

void run_set_narrow(struct run_set *set,
                    bool (*keeps)(const struct process *process, void *context), void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (keeps(&set->processes[i], context)) {
            set->processes[kept++] = set->processes[i];
        } else if (set->processes[i].problem) {
            set->problem_count--;
        }
    }
    set->is_narrowed |= kept < set->count;
    set->count = kept;
    g_clear_pointer(&set->sweep, sweep_free);
    large_build_mark(set);
}

int run_set_status(const struct run_set *set)
{
    return set->problem_count > 0 ? STATUS_BAD_INPUT : STATUS_FINE;
}

GHashTable *run_set_by_folder(const struct run_set *set)
{
    GHashTable *runs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autofree char *here = g_get_current_dir();
    for (size_t i = 0; i < set->count; i++) {
        g_autofree char *own = g_canonicalize_filename(set->processes[i].folder, here);
        g_autofree char *folder = g_path_get_dirname(own);
        if (!g_hash_table_contains(runs, folder)) {
            g_hash_table_insert(runs, g_strdup(folder), g_ptr_array_new());
        }
        g_ptr_array_add(g_hash_table_lookup(runs, folder), &set->processes[i]);
    }
    return runs;
}

const char *run_set_tag(const struct process *process, const char *key)
{
    for (size_t i = 0; i < process->tag_count; i++) {
        if (strcmp(process->tags[i].key, key) == 0) {
            return process->tags[i].value;
        }
    }
    return NULL;
}

char *process_command(const struct process *process)
{
    if (process->kept_command) {
        return g_strdup(process->kept_command);
    }
    struct arena arena = {0};
    struct name_pool names = {0};
    struct run_pass pass = {.tables = (const char *const[]){"process", NULL}};
    struct profile_input input = {
        .arena = &arena, .names = &names, .wants_table = is_wanted, .context = &pass};
    struct profile profile;
    bool is_read = !recording_file_read(process->recording, &process->seen_ending, &input) &&
                   profile_read(&profile, &input);
    const struct table *table = is_read ? profile_table(&profile, "process") : NULL;
    char *command = g_strdup(cells_text(table, cells_row(table, 0), "command"));
    g_free((void *)input.bytes);
    name_pool_release(&names);
    arena_release(&arena);
    return command;
}

char *process_pid_key(const struct process *process, int64_t pid)
{
    return g_strdup_printf("%s %" G_GINT64_FORMAT, process->host, pid);
}
