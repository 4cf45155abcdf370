/* Jobs under real Open MPI on this machine, and under the variables of other launchers. */
#include "tests/system/report/command/stories.h"

/* Shared memory between the ranks. The launcher demands an ssh, which it never uses. */
#define MPIRUN                                                                           \
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl " \
    "self,vader --mca plm_rsh_agent false --mca mpi_yield_when_idle 1 -n 4"

/* Open MPI 5 listens on the loopback interface only if there is no other. */
#define WITHOUT_NETWORK "unshare --map-root-user --net sh -ec '/bin/ip link set lo up; %s'"

/* Runs `script` with $RANKS as the program, and gives the one folder that it leaves. */
static char *folder_left_by(const char *script, struct run **run)
{
    /* Open MPI removes its folder in TMPDIR, even as another job is about to use it. */
    *run = run_succeeded(shell(
        formatted("TMPDIR=$PWD RANKS=%s " WITHOUT_NETWORK, host_path("command/ranks"), script)));
    struct path_list folders = files_matching(formatted("%s/perfshim.*", (*run)->cwd));
    cr_assert_eq(folders.count, 1);
    cr_assert_eq(process_folders(folders.paths[0], "ranks").count, 4);
    return folders.paths[0];
}

static void assert_finds_the_straggler(const char *text)
{
    assert_says(text, "Rank 2 stands out in peak heap: 6");
    assert_says(text, "Rank 2 stands out in region compute");
    assert_omits(text, "stands out in region barrier");
    assert_says(line_with(strstr(text, "Ranks  4 ranks"), "region compute"), " 2 region compute");
}

Test(ranks, a_preloaded_job_lands_in_one_folder_and_a_missing_rank_is_named)
{
    struct run *run;
    char *folder = folder_left_by(
        formatted(MPIRUN " -x LD_PRELOAD=%s $RANKS", build_path("libperfshim.so")), &run);
    char *text = REPORT(folder);
    assert_finds_the_straggler(text);
    assert_omits(text, "missing");
    assert_omits(REPORT(folder, "--rank", "0,1"), "missing");
    struct csv *second = REPORT_CSV(folder, "-t", "process", "--rank", "1");
    run_succeeded(shell(formatted("rm -r %s/%s", folder, csv_text(second, 0, "process"))));
    assert_says(REPORT(folder), "1 of 4 ranks is missing: 1\n");
}

Test(ranks, run_around_the_launcher_prints_one_summary)
{
    struct run *run;
    folder_left_by("$P run -- " MPIRUN " $RANKS", &run);
    assert_finds_the_straggler(run->err);
    assert_says(run->err, "Findings\n  * Rank 2 of ranks kept 3 others waiting in MPI_Barrier");
    assert_says(run->err, "| usleep(500000);");
}

Test(ranks, run_under_the_launcher_shares_one_folder)
{
    struct run *run;
    char *folder = folder_left_by(MPIRUN " $P run -- $RANKS", &run);
    cr_assert_eq(occurrences(run->err, "perfshim report"), 1, "%s", run->err);
    assert_finds_the_straggler(REPORT(folder));
}

Test(ranks, the_variables_of_srun_and_torchrun_do_the_same)
{
    const char *const *launchers =
        LIST("SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_NTASKS=9 SLURM_PROCID",
             "TORCHELASTIC_RUN_ID=none WORLD_SIZE=9 RANK");
    for (; *launchers; launchers++) {
        struct run *run = run_succeeded(shell(formatted(
            "for r in 0 1 5; do %s=$r $P run -q $STORY tree; done; %s=3 LD_PRELOAD=%s $STORY peak;"
            "$P report perfshim.*/ && ls -d perfshim.* >&2",
            *launchers, *launchers, build_path("libperfshim.so"))));
        cr_assert_eq(occurrences(run->err, "\n"), 1, "%s", run->err);
        assert_says(run->out, "5 of 9 ranks are missing: 2, 4, 6-8\n");
        assert_says(run->out, "Rank 3 stands out in peak heap");
    }
}
