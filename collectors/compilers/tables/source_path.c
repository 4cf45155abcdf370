#include "collectors/compilers/tables/source_path.h"

#include "report/core/base/relative_path.h"
#include "shim/base/proc_file.h"
#include "shim/options/identity.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void name_by_spelling(const char *path, char name[PATH_MAX])
{
    int saved_errno = errno;
    char folder[PATH_MAX];
    /* Standard input, and names such as <built-in>, lie in no folder. */
    bool is_in_folder =
        path[0] != '<' && strcmp(path, "-") != 0 && syscall(SYS_getcwd, folder, sizeof folder) > 0;
    relative_path(path, is_in_folder ? folder : NULL, identity_start_folder(), name);
    errno = saved_errno;
}

/* A pipe's link leads to no path. */
static bool name_by_file(const char *path, char name[PATH_MAX])
{
    char real[PATH_MAX];
    return proc_file_real_path(path, real) && real[0] == '/' &&
           relative_path(real, NULL, identity_start_folder(), name);
}

void source_path_of_header(const char *path, char name[PATH_MAX])
{
    if (!name_by_file(path, name)) {
        name_by_spelling(path, name);
    }
}

void source_path_of_unit(const char *path, char name[PATH_MAX])
{
    name_by_spelling(path, name);
    if ((name[0] == '/' && strncmp(name, "/dev/", strlen("/dev/")) != 0) || strstr(path, "../")) {
        name_by_file(path, name);
    }
}
