#include "shim/identity.h"

#include "report/core/format.h"
#include "report/core/typed_text.h"
#include "shim/environment.h"
#include "shim/options.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

static struct option_entry only = {
    .name = "PERFSHIM_ONLY",
    .description = "Comma-separated globs of the program names to profile. Unset, it is all.",
};
REGISTER(option_entry, only);

static struct option_entry skip = {
    .name = "PERFSHIM_SKIP",
    .description = "Comma-separated globs of the program names to pass through.",
};
REGISTER(option_entry, skip);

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

/* A glob with a slash in it is held against the whole of the program's first argument. */
static bool matches_any(const struct option_entry *globs, bool when_empty)
{
    struct text_span list = typed_text_of(option_text(globs));
    struct text_span item;
    bool empty = true;
    while (typed_text_next_item(&list, ",", &item)) {
        char glob[PATH_MAX] = "";
        memcpy(glob, item.start, item.length < sizeof glob ? item.length : 0);
        const char *name = strchr(glob, '/') ? program_invocation_name : identity.program;
        if (fnmatch(glob, name, FNM_CASEFOLD) == 0) {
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
