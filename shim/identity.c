#include "shim/identity.h"

#include "report/core/declaration.h"
#include "report/core/output.h"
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

/* Slurm is last, because a launcher inside one of its tasks hands the same value to every rank. */
static const struct launcher {
    const char *rank;
    const char *ranks;
    const char *job;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"},
    {"PMIX_RANK", "SLURM_NTASKS", "PMIX_NAMESPACE"},
    {"PMI_RANK", "PMI_SIZE", "PMI_JOBID"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MPIRUN_ID"},
    {"PALS_RANKID", "PMI_SIZE", "PALS_APID"},
    {"ALPS_APP_PE", "PMI_SIZE", "ALPS_APP_ID"},
    {"FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"},
    {"RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_JOB_ID"},
};

static struct identity identity = {.rank = CELL_UNKNOWN, .ranks = CELL_UNKNOWN};

static void append(char name[NAME_MAX + 1], const char *text)
{
    strncat(name, text, NAME_MAX - strlen(name));
}

static int64_t number_in(const char *variable)
{
    const char *text = environment_get(variable);
    int64_t number;
    return text && typed_text_count(typed_text_of(text), &number) ? number : CELL_UNKNOWN;
}

static void read_job(const struct launcher *launcher)
{
    const char *job = environment_get(launcher->job);
    const char *slurm_job = environment_get("SLURM_JOB_ID");
    const char *slurm_step = environment_get("SLURM_STEP_ID");
    /* "none" is what torchrun calls a job that was given no name. */
    if (job && job != slurm_job && *job && strcmp(job, "none") != 0) {
        append(identity.job, job);
    } else if (slurm_job) {
        append(identity.job, slurm_job);
        append(identity.job, slurm_step ? "." : "");
        append(identity.job, slurm_step ? slurm_step : "");
    } else if (identity.ranks > 1) {
        /* On one machine, the ranks of a job with no name are children of one launcher. */
        char digits[OUTPUT_NUMBER_BYTES];
        append(identity.job, output_format_integer(getppid(), digits));
    }
}

void identity_read(void)
{
    /* A login shell's name starts with a dash. */
    const char *program =
        program_invocation_short_name + strspn(program_invocation_short_name, "-");
    append(identity.program, *program ? program : "program");
    gethostname(identity.host, sizeof identity.host - 1);
    for (size_t i = 0; i < COUNT_OF(launchers) && identity.rank == CELL_UNKNOWN; i++) {
        identity.rank = number_in(launchers[i].rank);
        if (identity.rank != CELL_UNKNOWN) {
            identity.ranks = number_in(launchers[i].ranks);
            read_job(&launchers[i]);
        }
    }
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
