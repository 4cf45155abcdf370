/* perfshim top: the running processes with their rates, then the summary so far. */
#include "report/cli/cells.h"
#include "report/cli/command.h"
#include "report/cli/condition.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/runs/row_filter.h"
#include "report/runs/run_search.h"
#include "report/stacks/sampling.h"
#include "report/summary/summary.h"

#include <curses.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define MIN_INTERVAL_MS 10
#define MAX_INTERVAL_MS 3600000
#define DEFAULT_PROCESSES_SHOWN 10

static char *interval_text;
static int frame_count;
static gboolean is_once;
static int limit;

static const GOptionEntry flags[] = {
    FLAG_TEXT("interval", 'i', &interval_text, "TIME", "Between readings: 1s unless given"),
    FLAG_INTEGER("count", 0, &frame_count, "N", "Print N readings as plain text, then end"),
    FLAG_SWITCH("once", 0, &is_once, "The same as --count 1"),
    FLAG_INTEGER("limit", 'n', &limit, "N", "At most N rows of a list"),
    {0},
};

enum counted {
    ALLOCATIONS,
    REQUESTED_BYTES,
    LAUNCHES,
    CPU_NS,
    MAIN_WAIT_NS,
    COUNTED_KINDS,
};

struct reading {
    const struct process *process; /* only while its set is open */
    long double unix_ns;
    long double live_bytes;
    long double mapped_bytes;
    long double peak_bytes;
    long double peak_error_bytes;
    const char *mark; /* "~" if the heap's figures are estimates */
    long double threads_waiting;
    long double counts[COUNTED_KINDS];
};

struct live_view {
    char **paths;
    GHashTable *earlier; /* each recording's path to its last struct reading */
};

/* Replaces each pid among the paths by its run. False, after a message, if there is nothing to
 * watch. */
static bool find_runs(struct live_view *view, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *run = run_search_path_of(view->paths[i]);
        if (!run) {
            return false;
        }
        g_free(view->paths[i]);
        view->paths[i] = run;
    }
    struct run_set *set = run_set_open(view->paths, count);
    bool is_usable = set && process_filter_apply(set);
    run_set_close(set);
    return is_usable;
}

static const struct row *main_thread(const struct table *threads, const struct process *process)
{
    EACH_ROW(threads, row) {
        if (cells_number(threads, row, "tid") == process->pid) {
            return row;
        }
    }
    return NULL;
}

static void take_reading(const struct process *process, const struct profile *profile,
                         void *context)
{
    const struct table *heap = profile_table(profile, "heap");
    const struct table *threads = profile_table(profile, "threads");
    const struct table *open_waits = profile_table(profile, "open_waits");
    struct reading reading = {
        .process = process,
        .unix_ns = g_get_real_time() * 1e3L,
        .live_bytes = cells_sum(heap, "live_bytes"),
        .mapped_bytes = cells_sum(profile_table(profile, "mmap_stacks"), "live_bytes"),
        .peak_bytes = cells_sum(heap, "peak_bytes"),
        .peak_error_bytes = cells_sum(heap, "peak_error_bytes"),
        .mark = sampling_replaces_counts(heap) ? "~" : "",
        .counts[ALLOCATIONS] = cells_sum(heap, "allocations"),
        .counts[REQUESTED_BYTES] = cells_sum(heap, "requested_bytes"),
        .counts[LAUNCHES] = cells_sum(profile_table(profile, "gpu_kernels"), "launches"),
        .counts[CPU_NS] = cells_sum(threads, "cpu_ns"),
        .counts[MAIN_WAIT_NS] = cells_number(threads, main_thread(threads, process), "wait_ns"),
        .threads_waiting = open_waits ? open_waits->row_count : NAN,
    };
    g_array_append_val((GArray *)context, reading);
}

static long double held_bytes(const struct reading *reading)
{
    return cells_add(reading->live_bytes, reading->mapped_bytes);
}

static int by_memory(const void *left, const void *right)
{
    return compare_numbers(fmaxl(held_bytes(right), 0), fmaxl(held_bytes(left), 0));
}

/* Only if that pid maps this very recording: in another container it is some other process. */
static long double resident_bytes_of(const struct process *process)
{
    g_autofree char *proc = g_strdup_printf("/proc/%" G_GINT64_FORMAT, process->pid);
    g_autofree char *maps = run_search_read_file(proc, "maps", NULL);
    g_autofree char *statm = run_search_read_file(proc, "statm", NULL);
    if (!maps || !statm || !strstr(maps, process->name)) {
        return NAN;
    }
    return g_ascii_strtod(statm + strcspn(statm, " "), NULL) * getpagesize();
}

static void add_line(struct grid *grid, const struct reading *now, const struct reading *before)
{
    const struct process *process = now->process;
    struct reading start = {.unix_ns = process->started_unix_ns};
    before = before ? before : &start;
    long double seconds = (now->unix_ns - before->unix_ns) / 1e9L;
    long double rates[COUNTED_KINDS];
    for (size_t i = 0; i < COUNTED_KINDS; i++) {
        rates[i] = roundl(fmaxl(now->counts[i] - fmaxl(before->counts[i], 0), 0) / seconds);
        rates[i] = isnan(now->counts[i]) ? NAN : rates[i];
    }
    grid_cell(grid, STYLE_PLAIN, "%" G_GINT64_FORMAT, process->pid);
    grid_text(grid, COUNT(process->rank < 0 ? NAN : process->rank));
    grid_text(grid, TIME(now->unix_ns - process->started_unix_ns));
    grid_text(grid, SHARE(rates[CPU_NS], 1e9L));
    grid_text(grid, SHARE(rates[MAIN_WAIT_NS] > 1e9L ? 1e9L : rates[MAIN_WAIT_NS], 1e9L));
    grid_text(grid, COUNT(now->threads_waiting));
    grid_cell(grid, STYLE_STRONG, "%s%s", now->mark, BYTES(now->live_bytes));
    grid_cell(grid, STYLE_STRONG, "%s", BYTES(now->mapped_bytes > 0 ? now->mapped_bytes : NAN));
    grid_cell(grid, STYLE_PLAIN, "%s%s", now->mark,
              BYTES((held_bytes(now) - held_bytes(before)) / seconds));
    grid_cell(grid, STYLE_PLAIN, "%s%s%s", now->mark, BYTES(now->peak_bytes),
              BYTES_ERROR(now->peak_bytes, now->peak_error_bytes));
    grid_text(grid, BYTES(resident_bytes_of(process)));
    grid_text(grid, COUNT(rates[ALLOCATIONS]));
    grid_cell(grid, STYLE_PLAIN, "%s%s", now->mark, BYTES(rates[REQUESTED_BYTES]));
    grid_text(grid, COUNT(rates[LAUNCHES]));
    grid_text(grid, process->program);
}

static void show_running(struct live_view *view, struct run_set *set, struct screen *screen)
{
    static const char *const tables[] = {"heap",       "gpu_kernels", "threads",
                                         "open_waits", "mmap_stacks", NULL};
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(struct reading));
    run_set_each(set,
                 &(struct run_pass){.tables = tables, .visit = take_reading, .context = readings});
    g_array_sort(readings, by_memory);
    struct grid *grid = grid_new("pid,rank,age,CPU,waits,blocked,heap,mapped,growth/s,peak,RSS,"
                                 "allocs/s,bytes/s,launches/s,<program");
    for (size_t i = 0; i < readings->len; i++) {
        const struct reading *now = &g_array_index(readings, struct reading, i);
        if (i < (limit > 0 ? (size_t)limit : DEFAULT_PROCESSES_SHOWN)) {
            add_line(grid, now, g_hash_table_lookup(view->earlier, now->process->recording));
        }
        g_hash_table_insert(view->earlier, g_strdup(now->process->recording),
                            g_memdup2(now, sizeof *now));
    }
    grid_print(grid, screen);
}

static bool is_running(const struct process *process, void *context)
{
    (void)context;
    return strcmp(process->ended, "running") == 0;
}

/* Rates are since the reading before, and at first since each process started. Returns false if no
 * process is running any more. */
static bool live_view_show(struct live_view *view, struct screen *screen)
{
    struct run_set *set = run_set_open_quietly(view->paths, g_strv_length(view->paths));
    if (!set || !process_filter_apply(set)) {
        screen_line(screen, STYLE_BAD, "The run can no longer be read.");
        run_set_close(set);
        return false;
    }
    size_t running = 0;
    for (size_t i = 0; i < set->count; i++) {
        running += is_running(&set->processes[i], NULL);
    }
    screen_heading(screen, "Now");
    screen_line(screen, STYLE_PLAIN, "%zu running, %zu ended", running, set->count - running);
    if (running > 0) {
        run_set_narrow(set, is_running, NULL);
        show_running(view, set, screen);
    }
    screen_end_line(screen);
    summary_show(set, limit, screen);
    run_set_close(set);
    return running > 0;
}

struct pager {
    char **lines;
    int first_line;
    bool is_paused;
    bool has_ended;
};

static void add_flags(GPtrArray *lists)
{
    g_ptr_array_add(lists, (void *)process_filter_flags);
    g_ptr_array_add(lists, (void *)summary_flags);
}

static void print_frames(struct live_view *view, int interval_ms)
{
    for (int frame = 1;; frame++) {
        struct screen screen = screen_open(stdout);
        if (frame > 1) {
            screen_end_line(&screen);
        }
        bool is_running = live_view_show(view, &screen);
        screen_close(&screen, stdout);
        if (fflush(stdout) != 0 || !is_running || frame == frame_count) {
            return;
        }
        g_usleep((gulong)interval_ms * 1000);
    }
}

static attr_t attributes_of(enum style style)
{
    static const attr_t weights[] = {
        [STYLE_STRONG] = A_BOLD,  [STYLE_FAINT] = A_DIM, [STYLE_HEADING] = A_BOLD,
        [STYLE_NOTABLE] = A_BOLD, [STYLE_BAD] = A_BOLD,
    };
    return screen_is_coloured(stdout) ? weights[style] | COLOR_PAIR(style) : A_NORMAL;
}

static void start_colours(void)
{
    if (screen_is_coloured(stdout) && start_color() == OK && use_default_colors() == OK) {
        init_pair(STYLE_HEADING, COLOR_CYAN, -1);
        init_pair(STYLE_GOOD, COLOR_GREEN, -1);
        init_pair(STYLE_NOTABLE, COLOR_YELLOW, -1);
        init_pair(STYLE_BAD, COLOR_RED, -1);
    }
}

static void draw_line(const char *line)
{
    for (int room = COLS; *line;) {
        size_t length = 0;
        while ((unsigned char)line[length] > STYLE_BAD) {
            length++;
        }
        g_autofree char *piece = g_strndup(line, length);
        addnstr(piece, (int)screen_bytes_within(piece, room));
        room -= screen_width_of(piece);
        line += length;
        if (*line) {
            attrset(attributes_of((enum style) * line++));
        }
    }
}

static void draw(struct pager *pager)
{
    int count = (int)g_strv_length(pager->lines);
    pager->first_line = CLAMP(pager->first_line, 0, MAX(count - LINES, 0));
    erase();
    for (int row = 0; row < LINES - 1 && pager->first_line + row < count; row++) {
        move(row, 0);
        draw_line(pager->lines[pager->first_line + row]);
    }
    const char *state = pager->is_paused ? "PAUSED" : "live";
    attrset(A_REVERSE);
    mvprintw(LINES - 1, 0, " %s | q quits, space pauses, arrows scroll ",
             pager->has_ended ? "ENDED" : state);
    attrset(A_NORMAL);
    refresh();
}

static void read_again(struct pager *pager, struct live_view *view)
{
    struct screen screen = screen_open(stdout);
    screen.width = COLS;
    pager->has_ended = !live_view_show(view, &screen);
    g_strfreev(pager->lines);
    pager->lines = g_strsplit(screen.text->str, "\n", -1);
    g_string_free(screen.text, true);
}

static int lines_moved_by(int key)
{
    switch (key) {
    case KEY_DOWN:
    case 'j':
        return 1;
    case KEY_UP:
    case 'k':
        return -1;
    case KEY_NPAGE:
        return LINES - 2;
    case KEY_PPAGE:
        return 2 - LINES;
    default:
        return 0;
    }
}

static void watch(struct live_view *view, int interval_ms)
{
    struct pager pager = {0};
    read_again(&pager, view);
    int64_t due_ms = g_get_monotonic_time() / 1000 + interval_ms;
    /* Once the terminal has gone, getch would fail at once, for ever. */
    for (int key = ERR; key != 'q' && key != 'Q' && isatty(STDIN_FILENO); key = getch()) {
        pager.is_paused ^= key == ' ';
        pager.first_line += lines_moved_by(key);
        bool is_due = g_get_monotonic_time() / 1000 >= due_ms;
        if ((is_due && !pager.is_paused) || key == KEY_RESIZE) {
            read_again(&pager, view);
        }
        if (is_due) {
            due_ms = g_get_monotonic_time() / 1000 + interval_ms;
        }
        draw(&pager);
        int64_t wait_ms = due_ms - g_get_monotonic_time() / 1000;
        timeout((int)MAX(wait_ms, 1));
    }
    g_strfreev(pager.lines);
}

/* A bare number is seconds. Returns 0 if it is not a usable time. */
static int read_interval_ms(const char *text)
{
    long double ns;
    char *rest;
    g_ascii_strtod(text, &rest);
    if (!condition_amount(text, "ns", &ns)) {
        return 0;
    }
    long double ms = *g_strchug(rest) ? ns / 1e6L : ns * 1e3L;
    return ms >= MIN_INTERVAL_MS - 0.5L && ms <= MAX_INTERVAL_MS ? (int)lroundl(ms) : 0;
}

static int top_main(int count, char **paths)
{
    int interval_ms = interval_text ? read_interval_ms(interval_text) : 1000;
    if (interval_ms == 0) {
        return command_fail("--interval takes a time from 10ms to 1h, not '%s'", interval_text);
    }
    frame_count = is_once ? 1 : frame_count;
    g_auto(GStrv) runs = g_strdupv(paths);
    g_autoptr(GHashTable) earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct live_view view = {runs, earlier};
    if (!find_runs(&view, (size_t)count)) {
        return STATUS_BAD_INPUT;
    }
    bool is_interactive = frame_count == 0 && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
                          g_strcmp0(getenv("TERM"), "dumb") != 0;
    SCREEN *terminal = is_interactive ? newterm(NULL, stdout, stdin) : NULL;
    if (terminal) {
        cbreak();
        noecho();
        keypad(stdscr, true);
        curs_set(0);
        start_colours();
        watch(&view, interval_ms);
        endwin();
        delscreen(terminal);
    } else {
        print_frames(&view, interval_ms);
    }
    return STATUS_FINE;
}

static struct subcommand top = {
    "top",
    "[options] RUN...",
    "Watch a running program, without stopping it",
    "A RUN may also be the pid of a profiled process. Without a terminal, it prints a reading at\n"
    "each interval until every process has ended. It only reads, and writes no file.",
    .flags = flags,
    .more_flags = add_flags,
    .min_operands = 1,
    .main = top_main,
};
REGISTER(subcommand, top);
