#include "shim/options/identity.h"

#include "report/core/base/typed_text.h"
#include "report/core/format.h"
#include "shim/base/environment.h"
#include "shim/base/proc_file.h"
#include "shim/options/options.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct option_entry only = {
    .name = "PERFSHIM_ONLY",
    .description =
        "Comma-separated globs of the programs to profile, by name or path. Unset, it is all.",
};
REGISTER(option_entry, only);

static struct option_entry skip = {
    .name = "PERFSHIM_SKIP",
    .description = "Comma-separated globs of the programs to pass through, by name or path.",
};
REGISTER(option_entry, skip);

static struct option_entry inherited_start = {.name = "PERFSHIM_START_FOLDER"};
REGISTER(option_entry, inherited_start);

static char start_folder[PATH_MAX];
static struct identity identity = {.job = {.rank = CELL_UNKNOWN, .ranks = CELL_UNKNOWN}};

void identity_read(void)
{
    /* A login shell's name starts with a dash. */
    const char *program =
        program_invocation_short_name + strspn(program_invocation_short_name, "-");
    strncat(identity.program, *program ? program : "program", NAME_MAX);
    gethostname(identity.host, sizeof identity.host - 1);
    job_read(&identity.job, environment_get);
}

const struct identity *identity_get(void)
{
    return &identity;
}

void identity_pass_on_start_folder(void)
{
    /* Not option_text: a folder's name may end in a blank. */
    const char *inherited = environment_get(inherited_start.name);
    if (inherited && inherited[0] == '/' && strlen(inherited) < sizeof start_folder) {
        stpcpy(start_folder, inherited);
    } else if (syscall(SYS_getcwd, start_folder, sizeof start_folder) > 0 &&
               start_folder[0] == '/') {
        environment_set(inherited_start.name, start_folder);
    } else {
        start_folder[0] = '\0';
    }
}

const char *identity_start_folder(void)
{
    return start_folder;
}

/* Resolves the folders among the first `length` bytes of `path`, and keeps the rest as it is. */
static void resolve_folders(const char *path, size_t length, char result[PATH_MAX])
{
    const char *slash = memrchr(path, '/', length);
    const char *rest = slash ? slash + 1 : path;
    char folder[PATH_MAX] = ".";
    if (slash) {
        *(char *)mempcpy(folder, path, (size_t)(rest - path)) = '\0';
    }
    if (proc_file_real_path(folder, result) &&
        strlen(result) + strlen(rest) + sizeof "/" <= PATH_MAX) {
        stpcpy(stpcpy(strchr(result, '\0'), strcmp(result, "/") == 0 ? "" : "/"), rest);
    } else {
        stpcpy(result, path);
    }
}

static bool matches(const char *glob, const char *text)
{
    return fnmatch(glob, text, FNM_CASEFOLD) == 0;
}

/* Two links to one file match only under the same name, since BusyBox and its like are many
 * programs in one file. */
static bool matches_path(const char *glob)
{
    const char *started = (const char *)getauxval(AT_EXECFN);
    if (matches(glob, program_invocation_name)) {
        return true;
    }
    if (!started || strlen(started) >= PATH_MAX) {
        return false;
    }
    char real_glob[PATH_MAX];
    char placed[PATH_MAX];
    char file[PATH_MAX] = "";
    char named_file[PATH_MAX];
    resolve_folders(glob, strcspn(glob, "*?["), real_glob);
    resolve_folders(started, strlen(started), placed);
    if (matches(glob, started) || matches(glob, placed) || matches(real_glob, placed) ||
        (proc_file_real_path(started, file) && (matches(glob, file) || matches(real_glob, file)))) {
        return true;
    }
    return proc_file_real_path(glob, named_file) && strcmp(named_file, file) == 0 &&
           (strcmp(placed, file) == 0 || strcmp(basename(glob), basename(started)) == 0);
}

static bool matches_any(const struct option_entry *globs, bool when_empty)
{
    struct text_span list = typed_text_of(option_text(globs));
    struct text_span item;
    bool empty = true;
    while (typed_text_next_item(&list, ",", &item)) {
        char glob[PATH_MAX] = "";
        memcpy(glob, item.start, item.length < sizeof glob ? item.length : 0);
        if (strchr(glob, '/') ? matches_path(glob) : matches(glob, identity.program)) {
            return true;
        }
        empty = false;
    }
    return empty && when_empty;
}

bool identity_is_wanted(void)
{
    return matches_any(&only, true) && !matches_any(&skip, false);
}
