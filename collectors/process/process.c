/* The `process` table. The process's identity is always recorded, since every other table refers to
 * it; the `process` collector adds its resource usage. */
#include "collectors/process/memory_limit.h"
#include "report/core/base/calendar.h"
#include "shim/base/clock.h"
#include "shim/base/proc_file.h"
#include "shim/options/identity.h"
#include "shim/options/options.h"
#include "shim/record/collector.h"
#include "shim/record/names.h"
#include "shim/record/rows.h"
#include "shim/record/state.h"

#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define COUNTER_LIST_BYTES 512

/* One byte more than a name holds, so that a longer line is seen to be cut. */
#define COMMAND_LINE_BYTES (NAME_MAX_TEXT_BYTES + 2)
#define QUOTED_APOSTROPHE "'\\''"

struct process_row {
    cell program;
    cell host;
    cell pid;
    cell ppid;
    cell rank;
    cell ranks;
    cell command;
    cell counters;
    cell exit_code;
    cell signal;
    cell started;
    cell started_unix_ns;
    cell wall_ns;
    cell user_ns;
    cell system_ns;
    cell max_rss_bytes;
    cell minor_faults;
    cell major_faults;
    cell voluntary_switches;
    cell involuntary_switches;
    cell memory_limit_bytes;
    cell cgroup;
    cell executable;
    cell working_folder;
    cell start_folder;
    cell cpus;
    cell machine_bytes;
};

#define USED(member) SUM_OF(struct process_row, member), .optional = true

static const struct column columns[] = {
    {"program", "", "The program's name.", KEY_NAME(struct process_row, program)},
    {"host", "", "The machine's name.", KEY_NAME(struct process_row, host)},
    {"pid", "", "The process id.", KEY_INTEGER(struct process_row, pid)},
    {"ppid", "", "The parent's process id.", LAST_OF(struct process_row, ppid)},
    {"rank", "", "The rank that a launcher gave it.", LAST_OF(struct process_row, rank)},
    {"ranks", "", "How many ranks its job has.", LAST_OF(struct process_row, ranks)},
    {"command", "", "Its arguments, quoted for a shell.", LAST_NAME(struct process_row, command)},
    {"counters", "", "The counters that were on.", LAST_NAME(struct process_row, counters)},
    {"ended", "", "exit, exec, running, or died: by a signal, or by an exit that nothing saw.",
     .role = COLUMN_LAST, .type = COLUMN_ENDING},
    {"exit_code", "", "Its exit status, if it exited.", LAST_OF(struct process_row, exit_code)},
    {"wall_ns", "ns", "Time from its start to its end. Like what follows, empty if it died.",
     MAX_OF(struct process_row, wall_ns)},
    {"user_ns", "ns", "CPU time in its own code.", USED(user_ns)},
    {"system_ns", "ns", "CPU time in the kernel.", USED(system_ns)},
    {"max_rss_bytes", "bytes", "Its greatest resident size.",
     MAX_OF(struct process_row, max_rss_bytes)},
    {"minor_faults", "", "Page faults served from memory.", USED(minor_faults)},
    {"major_faults", "", "Page faults that waited for storage.", USED(major_faults)},
    {"voluntary_switches", "", "Times that a thread waited.", USED(voluntary_switches)},
    {"involuntary_switches", "", "Times that a thread was preempted.", USED(involuntary_switches)},
    {"signal", "", "The signal that killed it, if perfshim run or a profiled parent saw that.",
     LAST_OF(struct process_row, signal)},
    {"started", "", "When it started, in UTC. Times in other tables count from here.",
     LAST_NAME(struct process_row, started)},
    {"memory_limit_bytes", "bytes", "Its control group's memory limit at the start, if it had one.",
     MIN_OF(struct process_row, memory_limit_bytes)},
    {"cgroup", "", "The control group that sets that limit.",
     LAST_NAME(struct process_row, cgroup)},
    {"executable", "", "The file that it ran from.", LAST_NAME(struct process_row, executable)},
    {"working_folder", "", "Its working directory at the start.",
     LAST_NAME(struct process_row, working_folder)},
    {"start_folder", "", "The folder in which the run began.",
     LAST_NAME(struct process_row, start_folder)},
    {"cpus", "", "The processors that it was allowed to run on.", MAX_OF(struct process_row, cpus)},
    {"machine_bytes", "bytes", "The machine's memory.", MAX_OF(struct process_row, machine_bytes)},
    {"started_unix_ns", "ns", "Its start, since 1970.", MIN_OF(struct process_row, started_unix_ns),
     .hidden = true},
};

static const struct table_declaration tables[] = {
    {"process", "A row for each process image.", COLUMNS(columns), .order = "started_unix_ns",
     .per_process = true,
     .hints = "one-row; varies max_rss_bytes; words ended exit exec running died; rank 10; "
              "diff wall_ns user_ns system_ns max_rss_bytes; diff-keys; "
              "headline wall_ns wall time; rank 21; headline max_rss_bytes peak resident"},
};

static struct row_store process_store = {
    "process",
    ROWS_OF(struct process_row, tables),
    .key_cells = 3,
    .max_rows = 1,
    .survives_reset = true,
};
REGISTER(row_store, process_store);

static struct collector usage_collector = {
    .name = "process",
    .description = "CPU time, resident size, faults and context switches of each process.",
    .on = true,
};
REGISTER(collector, usage_collector);

static struct option_entry stated_limit = {
    "PERFSHIM_MEMORY_LIMIT",
    "The memory limit to record, where something other than a visible control group enforces it.",
    OPTION_BYTES,
    .least = 1,
    .most = INT64_MAX,
};
REGISTER(option_entry, stated_limit);

static struct process_row *row;
static name_id command;
static cell memory_limit_bytes = CELL_UNKNOWN;
static cell cgroup = CELL_UNKNOWN;
static name_id executable;
static name_id working_folder;
static cell cpus = CELL_UNKNOWN;
static cell machine_bytes = CELL_UNKNOWN;

/* The kernel's totals continue across exec, so what earlier images used is subtracted. */
static struct rusage usage_before;

static void list_counters(void)
{
    if (row) {
        char counters[COUNTER_LIST_BYTES];
        collectors_list_selected(counters, sizeof counters);
        row->counters = names_string(NULL, counters);
    }
}

static void add_row(void)
{
    const struct identity *identity = identity_get();
    cell key[] = {names_string(NULL, identity->program), names_string(NULL, identity->host),
                  state_pid()};
    row = rows_append(&process_store, key);
    if (!row) {
        return;
    }
    char started[CALENDAR_TEXT_BYTES];
    row->ppid = getppid();
    row->rank = identity->job.rank;
    row->ranks = identity->job.ranks;
    row->command = names_recorded(command);
    row->memory_limit_bytes = memory_limit_bytes;
    row->cgroup = names_recorded(cgroup);
    row->executable = names_recorded(executable);
    row->working_folder = names_recorded(working_folder);
    row->start_folder = names_string(NULL, identity_start_folder());
    row->cpus = cpus;
    row->machine_bytes = machine_bytes;
    list_counters();
    row->started_unix_ns = clock_origin_unix_ns();
    row->started = names_string(NULL, calendar_iso(row->started_unix_ns, started));
}

static void read_memory_limit(void)
{
    if (option_number(&stated_limit) > 0) {
        memory_limit_bytes = option_number(&stated_limit);
        return;
    }
    struct memory_limit limit;
    memory_limit_read(&limit, "/proc/self/cgroup", "/sys/fs/cgroup");
    if (limit.bytes != CELL_UNKNOWN) {
        memory_limit_bytes = limit.bytes;
        cgroup = names_string(NULL, limit.group);
    }
}

static char *put_argument(char *end, const char *argument)
{
    if (*argument && !strpbrk(argument, " \t\r\n'\"\\$`&|;<>()*?[]{}#~!")) {
        return stpcpy(end, argument);
    }
    *end++ = '\'';
    for (; *argument; argument++) {
        end = *argument == '\'' ? stpcpy(end, QUOTED_APOSTROPHE) : mempcpy(end, argument, 1);
    }
    return stpcpy(end, "'");
}

/* The arguments, quoted for a shell; NAME_NONE without /proc. It takes 100 KiB of stack. */
static name_id read_command_line(void)
{
    char raw[COMMAND_LINE_BYTES];
    char quoted[sizeof QUOTED_APOSTROPHE * COMMAND_LINE_BYTES];
    size_t length = proc_file_read("/proc/self/cmdline", raw, sizeof raw);
    char *end = quoted;
    for (size_t at = 0; at < length; at += strlen(raw + at) + 1) {
        end = put_argument(stpcpy(end, at > 0 ? " " : ""), raw + at);
    }
    return length > 0 ? names_string(NULL, quoted) : NAME_NONE;
}

static void read_surroundings(void)
{
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    executable = names_string(NULL, path);
    working_folder = names_string(NULL, syscall(SYS_getcwd, path, sizeof path) > 0 ? path : "");
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpus = CPU_COUNT(&allowed);
    }
    struct sysinfo machine;
    if (sysinfo(&machine) == 0) {
        machine_bytes = (cell)machine.totalram * machine.mem_unit;
    }
}

static void before_file(void)
{
    read_surroundings();
    if (usage_collector.selected) {
        read_memory_limit();
    }
    getrusage(RUSAGE_SELF, &usage_before);
    command = read_command_line();
    add_row();
}

static void after_fork(struct thread *inherited, struct thread *inherited_newest)
{
    (void)inherited;
    (void)inherited_newest;
    usage_before = (struct rusage){0};
    add_row();
}

static void record_usage(void)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) != 0) {
        return;
    }
    row->user_ns = clock_ns_between(usage_before.ru_utime, usage.ru_utime);
    row->system_ns = clock_ns_between(usage_before.ru_stime, usage.ru_stime);
    row->minor_faults = usage.ru_minflt - usage_before.ru_minflt;
    row->major_faults = usage.ru_majflt - usage_before.ru_majflt;
    row->voluntary_switches = usage.ru_nvcsw - usage_before.ru_nvcsw;
    row->involuntary_switches = usage.ru_nivcsw - usage_before.ru_nivcsw;
    /* The kernel's maximum is inherited too. Unless this image raised it, only /proc knows. */
    bool raised = usage.ru_maxrss > usage_before.ru_maxrss;
    row->max_rss_bytes = raised ? usage.ru_maxrss * 1024 : proc_file_status_bytes("VmHWM");
}

static void before_write(const struct write_occasion *occasion)
{
    if (!row) {
        return;
    }
    row->exit_code = occasion->state == RECORDING_EXITED ? occasion->exit_code : CELL_UNKNOWN;
    row->wall_ns = clock_now();
    if (usage_collector.selected) {
        record_usage();
    }
}

static struct collector identity_collector = {
    .before_file = before_file,
    .start = list_counters, /* again, since a collector may have given up as it started */
    .after_fork = after_fork,
    .before_write = before_write,
};
REGISTER(collector, identity_collector);
