#include "report/builds/steps.h"

#include "report/builds/step_name.h"
#include "report/builds/step_times.h"

#define MAX_DEPTH 200
/* A cp or a sort that takes longer is work of its own, and not the glue around a compile. */
#define MAX_GLUE_NS 500000000

struct finder {
    struct run_set *set;
    const char *start_folder;
    int64_t start_unix_ns;
    GPtrArray *steps;
};

/* Where in the build a node is. */
struct place {
    struct step *outer;
    bool is_top;     /* it is what the user started */
    bool folds_glue; /* its parent is `outer` itself, and no runner */
    bool is_configuring;
    bool is_under_runner;
    size_t depth;
};

/* What a command ran, short of what tools and runners started. */
struct survey {
    const struct tree_node *tool; /* the one that best names the command */
    const struct tree_node *program;
    const struct tree_node *glue;
    bool has_runner;
    bool has_two_jobs;
};

static enum build_tool tool_of(const struct tree_node *node)
{
    const struct tree_image *image = tree_node_image(node);
    return image ? image->command.tool : BUILD_TOOL_WRAPPER;
}

static const struct build_command *command_of(const struct tree_node *node)
{
    return &tree_node_image(node)->command;
}

static int rank_of_tool(const struct tree_node *node)
{
    return command_of(node)->is_probe ? 0 : command_of(node)->kind == STEP_PREPROCESS ? 1 : 2;
}

/* libtool compiles a source twice, and ar and ranlib make one archive. */
static void survey_tool(struct survey *survey, const struct tree_node *node)
{
    if (survey->tool && rank_of_tool(survey->tool) > 0 && rank_of_tool(node) > 0) {
        g_autofree char *first = step_name_of_subject(tree_node_image(survey->tool), "");
        g_autofree char *second = step_name_of_subject(tree_node_image(node), "");
        survey->has_two_jobs |= g_strcmp0(first, second) != 0;
    }
    if (!survey->tool || rank_of_tool(node) > rank_of_tool(survey->tool)) {
        survey->tool = node;
    }
}

static struct survey survey_of(const struct tree_node *top)
{
    struct survey survey = {0};
    bool enters = true;
    for (const struct tree_node *node = top; node; node = tree_node_next(node, top, enters)) {
        enum build_tool tool = tool_of(node);
        bool is_utility = tool == BUILD_TOOL_UTILITY;
        enters = tool != BUILD_TOOL_RUNNER && !build_tool_makes_output(tool);
        if (tool == BUILD_TOOL_RUNNER) {
            survey.has_runner = true;
        } else if (!enters) {
            survey_tool(&survey, node);
        } else if (tool == BUILD_TOOL_NONE ||
                   (is_utility && !node->first_child && tree_node_wall_ns(node) > MAX_GLUE_NS)) {
            bool is_longer =
                !survey.program || tree_node_wall_ns(node) > 2 * tree_node_wall_ns(survey.program);
            survey.program = is_longer ? node : survey.program;
        } else if (is_utility && !survey.glue) {
            survey.glue = node;
        }
    }
    return survey;
}

/* A script names the command, whatever it runs. */
static const struct tree_node *lead_of_plain(const struct tree_node *top,
                                             const struct survey *survey)
{
    for (const struct tree_node *node = top; node; node = tree_node_next(node, top, true)) {
        if (node == survey->program) {
            break;
        }
        if (tool_of(node) == BUILD_TOOL_SHELL && command_of(node)->subject) {
            return node;
        }
    }
    const struct tree_node *lead = survey->program ? survey->program : survey->glue;
    return lead ? lead : tree_node_image(top) ? top : NULL;
}

/* The shell may have become the command by an exec. */
static const struct tree_image *inline_shell_of(const struct tree_node *node)
{
    const struct tree_image *image = node->last_image;
    while (image && !image->command.is_inline) {
        image = image->previous;
    }
    return image && !image->is_fork ? image : NULL;
}

/* On a hit the cache runs nothing, or only the preprocessor. */
static enum step_cache cache_outcome_of(const struct tree_node *node)
{
    if (tool_of(node) != BUILD_TOOL_CACHE || command_of(node)->is_probe ||
        (command_of(node)->kind != STEP_COMPILE && command_of(node)->kind != STEP_ASSEMBLE)) {
        return STEP_NOT_CACHED;
    }
    const struct process *process = tree_node_image(node)->process;
    if (!process || strstr(process->executable, "sccache")) {
        return STEP_CACHE_UNKNOWN;
    }
    for (const struct tree_node *child = node->first_child; child; child = child->next_sibling) {
        if (tree_node_image(child) &&
            (!build_tool_makes_output(tool_of(child)) || rank_of_tool(child) > 1)) {
            return STEP_CACHE_WAS_MISSED;
        }
    }
    return node->exit_code == 0 && !node->is_unfinished ? STEP_CACHE_WAS_HIT : STEP_CACHE_UNKNOWN;
}

static const char *keep_name(const struct finder *finder, const struct step *step,
                             const struct tree_node *top, const struct tree_node *lead)
{
    const struct tree_image *image = tree_node_image(lead);
    if (step->is_probe) {
        /* A probe's folder is temporary. */
        g_autofree char *file = g_path_get_basename(
            image->command.subject ? image->command.subject : image->command.program);
        g_autofree char *name = g_strconcat("probe: ", file, NULL);
        return run_set_keep(finder->set, name);
    }
    g_autofree char *name = step_name_of(image, inline_shell_of(top), finder->start_folder);
    return run_set_keep(finder->set, name);
}

static bool tries_a_source(const struct tree_node *node)
{
    const struct tree_image *image = tree_node_image(node);
    return image->command.subject &&
           build_tools_is_probe_source(image->command.subject, image->folder);
}

static enum step_failure failure_of(const struct tree_node *top)
{
    for (const struct tree_node *node = top; node; node = node->parent) {
        if (node == top ? node->exit_code <= 0 : node->exit_code == 0) {
            return STEP_NO_FAILURE;
        }
    }
    bool went_on = top->parent && top->parent->last_child->start_unix_ns > top->end_unix_ns;
    return went_on ? STEP_FAILED_ON_THE_WAY : STEP_FAILED_LAST;
}

/* The step has `top` and all below it, until steps inside it take their part. */
static struct step *add_step(struct finder *finder, struct tree_node *top,
                             const struct tree_node *lead, struct place place)
{
    const struct build_command *command = command_of(lead);
    bool is_tool = build_tool_makes_output(command->tool) || command->tool == BUILD_TOOL_RUNNER;
    struct step *step = g_new(struct step, 1);
    *step = (struct step){
        .is_probe = is_tool && (command->is_probe || place.is_configuring || tries_a_source(lead)),
        .failure = failure_of(top),
        .configures = command->configures,
        .is_unfinished = top->is_unfinished,
        .is_under_runner = place.is_under_runner,
        .outer = place.outer,
        .start_unix_ns = top->start_unix_ns,
        .start_ns = top->start_unix_ns - finder->start_unix_ns,
        .wall_ns = top->end_unix_ns >= 0 ? tree_node_wall_ns(top) : PROCESS_UNKNOWN,
        .cpu_ns = PROCESS_UNKNOWN,
        .max_rss_bytes = PROCESS_UNKNOWN,
        .exit_code = top->exit_code,
        .tool = "",
        .tool_ns = PROCESS_UNKNOWN,
    };
    if (!step->is_probe) {
        step->cache = cache_outcome_of(lead);
        step->kind = step->cache == STEP_CACHE_WAS_HIT ? STEP_CACHE_HIT : command->kind;
    }
    step->name = keep_name(finder, step, top, lead);
    for (struct tree_node *node = top; node; node = tree_node_next(node, top, true)) {
        node->step = step;
    }
    g_ptr_array_add(finder->steps, step);
    return step;
}

static void visit(struct finder *finder, struct tree_node *node, struct place place);

static void visit_children(struct finder *finder, const struct tree_node *node, struct place place)
{
    place.depth++;
    for (struct tree_node *child = node->first_child; child && place.depth < MAX_DEPTH;
         child = child->next_sibling) {
        visit(finder, child, place);
    }
}

/* A command that ran several tools. A shell that only strings them together gets no step, and
 * neither does the program that is the whole build. */
static void visit_container(struct finder *finder, struct tree_node *node,
                            const struct survey *survey, struct place place)
{
    const struct tree_image *image = tree_node_image(node);
    bool is_script = tool_of(node) == BUILD_TOOL_SHELL && !image->command.is_inline;
    bool is_program = tool_of(node) == BUILD_TOOL_NONE || (is_script && !survey->has_runner);
    bool configures = image && image->command.configures;
    if (!place.is_configuring && (configures || (is_program && !place.is_top))) {
        place.outer = add_step(finder, node, node, place);
        place.folds_glue = true;
        place.is_configuring = configures;
    }
    place.is_top &= !is_program && !is_script && node->first_child == node->last_child;
    visit_children(finder, node, place);
}

static void visit(struct finder *finder, struct tree_node *node, struct place place)
{
    enum build_tool tool = tool_of(node);
    if (build_tool_makes_output(tool) || (tool == BUILD_TOOL_RUNNER && place.is_configuring)) {
        add_step(finder, node, node, place);
        return;
    }
    if (tool == BUILD_TOOL_RUNNER) {
        visit_children(finder, node,
                       (struct place){place.outer, .is_under_runner = true, .depth = place.depth});
        return;
    }
    struct survey survey = survey_of(node);
    if (!survey.tool && !survey.has_runner) {
        const struct tree_node *lead = lead_of_plain(node, &survey);
        bool is_folded = place.is_configuring || (place.folds_glue && !survey.program);
        if (lead && !is_folded) {
            add_step(finder, node, lead, place);
        }
        return;
    }
    bool is_one_job = !survey.has_runner && !survey.program && !survey.has_two_jobs &&
                      !place.is_configuring &&
                      !(tree_node_image(node) && command_of(node)->configures);
    if (is_one_job) {
        add_step(finder, node,
                 rank_of_tool(survey.tool) > 0 || !tree_node_image(node)
                     ? survey.tool
                     : lead_of_plain(node, &survey),
                 place);
    } else {
        visit_container(finder, node, &survey, place);
    }
}

static void add_figure(int64_t *sum, int64_t figure)
{
    if (figure >= 0 && figure < INT64_MAX - MAX(*sum, 0)) {
        *sum = MAX(*sum, 0) + figure;
    }
}

static int64_t own_wall_ns(const struct tree_node *node)
{
    int64_t wall_ns = tree_node_wall_ns(node);
    for (const struct tree_node *child = node->first_child; child; child = child->next_sibling) {
        wall_ns = MAX(wall_ns - tree_node_wall_ns(child), 0);
    }
    return wall_ns;
}

static void note_compiler(const struct tree_node *node)
{
    const struct tree_image *image = tree_node_image(node);
    enum build_tool tool = tool_of(node);
    bool compiles = tool == BUILD_TOOL_DRIVER || tool == BUILD_TOOL_COMPILER ||
                    tool == BUILD_TOOL_RUSTC || tool == BUILD_TOOL_UNFOLLOWED;
    if (compiles && image->command.kind == STEP_COMPILE && !image->command.is_probe &&
        !node->step->is_probe &&
        (tool == BUILD_TOOL_UNFOLLOWED || (!image->process && !node->first_child))) {
        node->step->unseen_compiler = g_intern_string(image->command.program);
    }
}

static void add_member(const struct tree_node *node)
{
    struct step *step = node->step;
    step->processes++;
    step->max_rss_bytes = MAX(step->max_rss_bytes, node->max_rss_bytes);
    for (const struct tree_image *image = node->last_image; image; image = image->previous) {
        if (image->process) {
            add_figure(&step->cpu_ns, image->process->cpu_ns);
            step->recording = step->recording ? step->recording : image->process->recording;
        }
    }
    const struct tree_image *image = tree_node_image(node);
    if (image && own_wall_ns(node) > step->tool_ns) {
        step->tool_ns = own_wall_ns(node);
        step->tool = g_intern_string(image->command.program);
        step->tool_kind = image->command.tool;
    }
    note_compiler(node);
}

static const char *nearest_recording(const struct tree_node *node)
{
    for (; node; node = node->parent) {
        for (const struct tree_image *image = node->last_image; image; image = image->previous) {
            if (image->process) {
                return image->process->recording;
            }
        }
    }
    return NULL;
}

/* What the parent's wait gave is better than the recordings: it has the loader's time, and that of
 * programs which were not profiled. */
static void finish_step(const struct tree_node *top)
{
    struct step *step = top->step;
    step->recording = step->recording ? step->recording : nearest_recording(top);
    int64_t cpu_ns = top->reaped_cpu_ns;
    for (const struct tree_node *node = top; node && cpu_ns >= 0;
         node = tree_node_next(node, top, node->step == step)) {
        if (node->step != step) {
            cpu_ns = node->reaped_cpu_ns >= 0 ? cpu_ns - node->reaped_cpu_ns : PROCESS_UNKNOWN;
        }
    }
    step->cpu_ns = MAX(step->cpu_ns, cpu_ns);
}

static void add_members(const struct process_tree *tree)
{
    for (size_t i = 0; i < tree->nodes->len; i++) {
        const struct tree_node *node = tree->nodes->pdata[i];
        if (node->step) {
            add_member(node);
        }
    }
    for (size_t i = 0; i < tree->nodes->len; i++) {
        const struct tree_node *node = tree->nodes->pdata[i];
        if (node->step && (!node->parent || node->parent->step != node->step)) {
            finish_step(node);
        }
    }
}

static bool ran_a_build_tool(const struct process_tree *tree)
{
    for (size_t i = 0; i < tree->nodes->len; i++) {
        enum build_tool tool = tool_of(tree->nodes->pdata[i]);
        if (tool == BUILD_TOOL_RUNNER || build_tool_makes_output(tool)) {
            return true;
        }
    }
    return false;
}

/* The processes of pip and Meson go by their interpreter's name, and their lines are not the
 * user's. An SConstruct's or a wscript's are. */
static void mark_scripted_runners(struct run_set *set, const struct process_tree *tree)
{
    for (size_t i = 0; i < tree->nodes->len; i++) {
        const struct tree_node *node = tree->nodes->pdata[i];
        const struct tree_image *image = node->last_image;
        if (!image || !image->process) {
            continue;
        }
        const char *program = image->command.program;
        bool is_pip = g_str_has_prefix(program, "pip") && image->command.tool == BUILD_TOOL_RUNNER;
        if (is_pip || g_str_equal(program, "meson")) {
            set->processes[image->process - set->processes].build_tool = BUILD_TOOL_RUNNER;
        }
    }
}

static int by_start(const void *left, const void *right)
{
    return compare_numbers((*(struct step *const *)left)->start_unix_ns,
                           (*(struct step *const *)right)->start_unix_ns);
}

bool steps_find(struct run_set *set, const char *run_folder, const GPtrArray *processes,
                GPtrArray *steps)
{
    const struct process *first = processes->pdata[0];
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    struct finder finder = {set, first->start_folder, MAX(first->started_unix_ns, 0), found};
    struct process_tree tree = process_tree_read(run_folder, processes);
    bool is_build = ran_a_build_tool(&tree);
    for (size_t i = 0; is_build && i < tree.nodes->len; i++) {
        const struct tree_node *node = tree.nodes->pdata[i];
        if (!node->parent) {
            visit_children(&finder, node, (struct place){.is_top = true});
        }
    }
    add_members(&tree);
    mark_scripted_runners(set, &tree);
    g_ptr_array_sort(found, by_start);
    step_times_share(found);
    g_ptr_array_extend(steps, found, NULL, NULL);
    bool is_whole = tree.is_whole || !is_build;
    process_tree_release(&tree);
    return is_whole;
}
