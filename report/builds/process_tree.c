#include "report/builds/process_tree.h"

#include "report/builds/launch_file.h"
#include "report/runs/run_endings.h"

#include <sys/wait.h>

/* A parent that reaps later than this after an exit was busy with something else. */
#define MAX_REAPING_NS 100000000
#define SIGNALLED_EXIT_CODE 128
/* Times and amounts past this are damage, and would overflow when added up. */
#define GREATEST_FIGURE (1LL << 48)
#define LATEST_UNIX_NS (1LL << 62)

enum event_kind {
    EVENT_LAUNCH,
    EVENT_RECORDING,
    EVENT_ENDING
};

struct event {
    int64_t unix_ns;
    enum event_kind kind;
    const void *item;
};

struct reader {
    struct process_tree tree;
    GHashTable *living; /* nodes, by host and pid */
    bool has_launches;
    int64_t latest_unix_ns;
};

static int64_t plausible(int64_t figure)
{
    return figure >= 0 && figure < GREATEST_FIGURE ? figure : PROCESS_UNKNOWN;
}

static void *key_of(const char *host, int64_t pid)
{
    g_autofree char *start = g_strndup(host, RUN_HOST_BYTES);
    return GSIZE_TO_POINTER((size_t)g_str_hash(start) << 32 | (uint32_t)pid);
}

static void free_node(void *item)
{
    struct tree_node *node = item;
    while (node->last_image) {
        struct tree_image *image = node->last_image;
        node->last_image = image->previous;
        g_free(image);
    }
    g_free(node);
}

static struct tree_node *add_node(struct reader *reader, void *key, int64_t unix_ns)
{
    struct tree_node *node = g_new(struct tree_node, 1);
    *node = (struct tree_node){
        .start_unix_ns = unix_ns,
        .end_unix_ns = PROCESS_UNKNOWN,
        .reaped_cpu_ns = PROCESS_UNKNOWN,
        .max_rss_bytes = PROCESS_UNKNOWN,
        .exit_code = PROCESS_UNKNOWN,
    };
    g_ptr_array_add(reader->tree.nodes, node);
    g_hash_table_insert(reader->living, key, node);
    return node;
}

/* A subshell leaves nothing of its own, so it is first known as somebody's parent. */
static void set_parent(struct reader *reader, struct tree_node *node, const char *host, int64_t pid)
{
    if (node->parent) {
        return;
    }
    void *key = key_of(host, pid);
    struct tree_node *parent = g_hash_table_lookup(reader->living, key);
    parent = parent ? parent : add_node(reader, key, node->start_unix_ns);
    const struct tree_node *root = parent;
    while (root->parent) {
        root = root->parent;
    }
    if (root == node) {
        return;
    }
    node->parent = parent;
    node->parent_pid = pid;
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = node;
    parent->last_child = node;
}

/* Where no parent noted an ending, only the recording shows that a pid has come round again. */
static struct tree_node *node_for_image(struct reader *reader, const char *host, int64_t pid,
                                        int64_t parent_pid, int64_t unix_ns)
{
    void *key = key_of(host, pid);
    struct tree_node *node = g_hash_table_lookup(reader->living, key);
    const struct process *last = node && node->last_image ? node->last_image->process : NULL;
    bool is_other = last ? !g_str_equal(last->ended, "exec")
                         : node && node->last_image && node->parent_pid != parent_pid &&
                               unix_ns - node->start_unix_ns > MAX_REAPING_NS;
    node = node && !is_other ? node : add_node(reader, key, unix_ns);
    set_parent(reader, node, host, parent_pid);
    return node;
}

static struct tree_image *add_image(struct tree_node *node, struct tree_image image)
{
    image.previous = node->last_image;
    node->last_image = g_memdup2(&image, sizeof image);
    return node->last_image;
}

static void take_launch(struct reader *reader, const struct launch *launch)
{
    if (!launch->has_failed) {
        add_image(
            node_for_image(reader, launch->host, launch->child, launch->parent, launch->unix_ns),
            (struct tree_image){launch->command, launch->folder, .was_launched = true});
        return;
    }
    struct tree_node *node =
        g_hash_table_lookup(reader->living, key_of(launch->host, launch->child));
    struct tree_image *image = node ? node->last_image : NULL;
    if (image && !image->process) {
        node->last_image = image->previous;
        g_free(image);
    }
}

static struct tree_image image_of_recording(struct reader *reader, const struct tree_node *node,
                                            const struct process *process)
{
    g_auto(GStrv) words = NULL;
    g_autofree char *command = process_command(process);
    if (!g_shell_parse_argv(command, NULL, &words, NULL)) {
        words = g_strsplit(*command ? command : " ", " ", -1);
    }
    const struct tree_node *forker = node->parent;
    while (forker && !forker->last_image) {
        forker = forker->parent;
    }
    const struct process *original = forker ? forker->last_image->process : NULL;
    bool may_be_fork = !node->last_image && original && original->program == process->program;
    g_autofree char *original_command = may_be_fork ? process_command(original) : NULL;
    return (struct tree_image){
        build_command_parse(words[0], words, reader->tree.texts),
        .folder = "",
        .is_fork = may_be_fork && g_str_equal(original_command, command),
    };
}

static void take_recording(struct reader *reader, const struct process *process)
{
    struct tree_node *node = node_for_image(reader, process->host, process->pid, process->ppid,
                                            process->started_unix_ns);
    struct tree_image *image = node->last_image;
    if (!image || image->process) {
        image = add_image(node, image_of_recording(reader, node, process));
    }
    image->process = process;
    image->folder = *process->working_folder ? process->working_folder : image->folder;
    /* A cache is often called by its compiler's name, and a script by its own. */
    enum build_tool executable = build_tool_of(process->executable);
    if (executable == BUILD_TOOL_CACHE ||
        (executable == BUILD_TOOL_SHELL && image->command.tool == BUILD_TOOL_NONE)) {
        image->command.tool = executable;
    }
    node->max_rss_bytes = MAX(node->max_rss_bytes, plausible(process->max_rss_bytes));
    bool has_ended = g_str_equal(process->ended, "exit") && plausible(process->wall_ns) >= 0;
    node->end_unix_ns = has_ended ? process->started_unix_ns + process->wall_ns : PROCESS_UNKNOWN;
    node->exit_code = process->exit_code;
    /* One that runs or has died was there at its last reading, or until its parent saw it end. */
    int64_t known_unix_ns = has_ended ? node->end_unix_ns : process->as_of_unix_ns;
    reader->latest_unix_ns = MAX(reader->latest_unix_ns, MIN(known_unix_ns, LATEST_UNIX_NS));
}

/* libc starts the shell of system and popen by itself, and keeps its pid to itself. */
static struct tree_node *shell_of(const struct reader *reader, const struct recorded_ending *ending)
{
    const struct tree_node *parent =
        g_hash_table_lookup(reader->living, key_of(ending->host, ending->parent));
    struct tree_node *child = parent ? parent->last_child : NULL;
    const struct tree_image *first = child ? child->last_image : NULL;
    while (first && first->previous) {
        first = first->previous;
    }
    bool is_it = first && !first->was_launched && first->command.is_inline && !child->is_reaped &&
                 child->start_unix_ns >= ending->since_unix_ns;
    return is_it ? child : NULL;
}

static void take_ending(struct reader *reader, const struct recorded_ending *ending)
{
    void *key = key_of(ending->host, ending->child);
    struct tree_node *node =
        ending->child ? g_hash_table_lookup(reader->living, key) : shell_of(reader, ending);
    if (!node) {
        return;
    }
    g_hash_table_remove(reader->living, key);
    set_parent(reader, node, ending->host, ending->parent);
    node->is_reaped = true;
    if (node->end_unix_ns < 0 || ending->seen_unix_ns - node->end_unix_ns < MAX_REAPING_NS) {
        node->end_unix_ns = ending->seen_unix_ns;
    }
    if (reader->has_launches && ending->cpu_ns > 0) {
        node->reaped_cpu_ns = plausible(ending->cpu_ns);
    }
    /* The kernel's figure may be that of a child, and then belongs to the child's step. */
    bool has_own_rss = node->last_image && node->last_image->process &&
                       node->last_image->process->max_rss_bytes >= 0;
    if (!has_own_rss && !node->first_child && ending->max_rss_bytes > 0) {
        node->max_rss_bytes = plausible(ending->max_rss_bytes);
    }
    int status = ending->wait_status;
    node->exit_code =
        WIFSIGNALED(status) ? SIGNALLED_EXIT_CODE + WTERMSIG(status) : WEXITSTATUS(status);
}

static void add_event(GArray *events, int64_t unix_ns, enum event_kind kind, const void *item)
{
    if (unix_ns > 0 && unix_ns < LATEST_UNIX_NS) {
        g_array_append_vals(events, &(struct event){unix_ns, kind, item}, 1);
    }
}

static int by_time(const void *left, const void *right)
{
    int64_t gap = ((const struct event *)left)->unix_ns - ((const struct event *)right)->unix_ns;
    return (gap > 0) - (gap < 0);
}

static void take_events(struct reader *reader, GArray *events)
{
    g_array_sort(events, by_time);
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        reader->latest_unix_ns = MAX(reader->latest_unix_ns, event->unix_ns);
        if (event->kind == EVENT_LAUNCH) {
            take_launch(reader, event->item);
        } else if (event->kind == EVENT_RECORDING) {
            take_recording(reader, event->item);
        } else {
            take_ending(reader, event->item);
        }
    }
}

/* A process with no known end ran to the last if it says so, or if it was cut off with its parent.
 * Otherwise its parent just never waited for it. */
static void close_unfinished(const struct reader *reader, struct tree_node *node)
{
    for (const struct tree_node *above = node; above && above->end_unix_ns < 0;
         above = above->parent) {
        const struct process *process = above->last_image ? above->last_image->process : NULL;
        if (process && !g_str_equal(process->ended, "exec")) {
            node->is_unfinished = true;
            node->end_unix_ns = reader->latest_unix_ns;
            return;
        }
    }
}

struct process_tree process_tree_read(const char *run_folder, const GPtrArray *processes)
{
    g_autoptr(GHashTable) living = g_hash_table_new(NULL, NULL);
    struct reader reader = {
        {g_ptr_array_new_with_free_func(free_node), .texts = g_string_chunk_new(1 << 16)},
        .living = living};
    g_autoptr(GArray) launches =
        launch_file_read(run_folder, reader.tree.texts, &reader.tree.is_whole);
    g_autoptr(GArray) endings = run_endings_read(run_folder);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    reader.has_launches = launches != NULL;
    for (size_t i = 0; launches && i < launches->len; i++) {
        const struct launch *launch = &g_array_index(launches, struct launch, i);
        add_event(events, launch->unix_ns, EVENT_LAUNCH, launch);
    }
    for (size_t i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        add_event(events, process->started_unix_ns, EVENT_RECORDING, process);
    }
    for (size_t i = 0; i < endings->len; i++) {
        const struct recorded_ending *ending = &g_array_index(endings, struct recorded_ending, i);
        add_event(events, ending->seen_unix_ns, EVENT_ENDING, ending);
    }
    take_events(&reader, events);
    for (size_t i = reader.tree.nodes->len; i-- > 0;) {
        close_unfinished(&reader, reader.tree.nodes->pdata[i]);
    }
    return reader.tree;
}

void process_tree_release(struct process_tree *tree)
{
    g_ptr_array_unref(tree->nodes);
    g_string_chunk_free(tree->texts);
}

const struct tree_image *tree_node_image(const struct tree_node *node)
{
    for (const struct tree_image *image = node->last_image; image; image = image->previous) {
        enum build_tool tool = image->command.tool;
        if (!image->is_fork && (tool == BUILD_TOOL_RUNNER || build_tool_makes_output(tool) ||
                                image->command.configures)) {
            return image;
        }
    }
    return node->last_image && !node->last_image->is_fork ? node->last_image : NULL;
}

struct tree_node *tree_node_next(const struct tree_node *node, const struct tree_node *top,
                                 bool enters_children)
{
    if (enters_children && node->first_child) {
        return node->first_child;
    }
    while (node != top && !node->next_sibling) {
        node = node->parent;
    }
    return node != top ? node->next_sibling : NULL;
}

int64_t tree_node_wall_ns(const struct tree_node *node)
{
    return MAX(plausible(node->end_unix_ns - node->start_unix_ns), 0);
}
