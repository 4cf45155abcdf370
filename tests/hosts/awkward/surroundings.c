/* Hosts that change what a process has around it: descriptors, folders, limits and identity. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <locale.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "tests/hosts/awkward/scenario.h"

enum {
    NOBODY = 65534,
    MIB = 1024 * 1024
};

static void *work_in_thread(void *barrier)
{
    churn(500);
    pthread_barrier_wait(barrier);
    return NULL;
}

/* Makes the profiler take samples, and find room for new threads. */
static void work(void)
{
    enum {
        THREADS = 8,
        STACK_BYTES = 256 * 1024
    };
    pthread_t threads[THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, THREADS);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int index = 0; index < THREADS; index++) {
        CHECK(pthread_create(&threads[index], &attributes, work_in_thread, &barrier) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        join_thread(threads[index]);
    }
    churn(5000);
}

static void print_matches(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    printf("%s: %zu\n", pattern, found.gl_pathc);
}

static void counts_descriptors_and_threads(void)
{
    churn(5000);
    print_matches("/proc/self/fd/*");
    print_matches("/proc/self/task/*");
}

static void reuses_every_descriptor(void)
{
    churn(5000);
    closefrom(3);
    int ends[2];
    CHECK(pipe2(ends, O_NONBLOCK) == 0 && ends[0] == 3 && ends[1] == 4);
    CHECK(write(ends[1], "abc", 3) == 3);
    work();
    char text[16] = "";
    CHECK(read(ends[0], text, sizeof text) == 3 && strcmp(text, "abc") == 0);
}

static void closes_stdin(void)
{
    close(STDIN_FILENO);
    work();
    CHECK(open("/dev/null", O_RDONLY) == STDIN_FILENO);
}

static void closes_stderr(void)
{
    close(STDERR_FILENO);
    work();
}

/* Whatever is now written to stderr lands in the host's output. */
static void reuses_stderr(void)
{
    close(STDERR_FILENO);
    CHECK(dup(STDOUT_FILENO) == STDERR_FILENO);
    work();
}

static void starts_without_descriptors(void)
{
    closefrom(0);
    execl(own_path, own_path, "nothing", NULL);
}

static void changes_folder(void)
{
    CHECK(mkdir("elsewhere", 0700) == 0 && chdir("elsewhere") == 0);
    work();
}

static void changes_root(void)
{
    CHECK(geteuid() == 0 || unshare(CLONE_NEWUSER) == 0);
    CHECK(mkdir("jail", 0700) == 0 && chroot("jail") == 0);
    work();
}

static void clears_environment(void)
{
    clearenv();
    work();
}

/* As servers do to change what `ps` shows. */
static void overwrites_arguments(void)
{
    for (char **entry = environ; *entry != NULL; entry++) {
        memset(*entry, 'x', strlen(*entry));
    }
    memset(own_path, 'x', strlen(own_path));
    work();
}

static void sets_locale_and_umask(void)
{
    setlocale(LC_ALL, "C.UTF-8");
    printf("%o\n", umask(0277));
    work();
}

static void drops_privileges(void)
{
    CHECK(geteuid() != 0 || (setgid(NOBODY) == 0 && setuid(NOBODY) == 0));
    work();
}

static void enters_user_namespace(void)
{
    churn(5000);
    printf("unshare: %d\n", unshare(CLONE_NEWUSER));
    work();
}

#define ALLOW(call)                                        \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void forbid_other_system_calls(bool by_prctl)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(brk),
        ALLOW(write),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog filter = {.len = sizeof steps / sizeof *steps, .filter = steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0
                   : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
    churn(50000);
}

static void forbids_other_system_calls(void)
{
    forbid_other_system_calls(true);
}

static void forbids_other_system_calls_without_prctl(void)
{
    forbid_other_system_calls(false);
}

static void set_limit(int resource, rlim_t value)
{
    CHECK(setrlimit(resource, &(struct rlimit){value, value}) == 0);
}

static void exec_with_limit(int resource, rlim_t value)
{
    set_limit(resource, value);
    execl(own_path, own_path, "work", NULL);
}

static void lowers_address_space(void)
{
    set_limit(RLIMIT_AS, 64 * MIB);
    void *large = malloc(32 * MIB);
    CHECK(large != NULL);
    work();
    free(large);
}

static void starts_with_little_address_space(void)
{
    set_limit(RLIMIT_AS, 64 * MIB);
    execl(own_path, own_path, "lowers_address_space", NULL);
}

static void exhausts_address_space(void)
{
    set_limit(RLIMIT_AS, 64 * MIB);
    /* The last mark must still fit. */
    void *spare = malloc(2 * MARK_BYTES);
    for (size_t size = MIB; size >= 64; size /= 16) {
        while (malloc(size) != NULL) {
        }
        CHECK(errno == ENOMEM);
    }
    free(spare);
}

static void lowers_descriptor_limit(void)
{
    set_limit(RLIMIT_NOFILE, 0);
    work();
}

static void starts_with_two_free_descriptors(void)
{
    exec_with_limit(RLIMIT_NOFILE, 5);
}

/* Room for the host's output, but not for a table: writing one would raise SIGXFSZ. */
static void lowers_file_size(void)
{
    set_limit(RLIMIT_FSIZE, 64);
    work();
}

static void starts_with_small_file_size(void)
{
    exec_with_limit(RLIMIT_FSIZE, MIB);
}

static void starts_with_tiny_file_size(void)
{
    exec_with_limit(RLIMIT_FSIZE, 16 * 1024);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void deletes_run_folder(void)
{
    CHECK(nftw("run", remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT);
    work();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(work),
        SCENARIO(counts_descriptors_and_threads),
        SCENARIO(reuses_every_descriptor),
        SCENARIO(closes_stdin),
        SCENARIO(closes_stderr),
        SCENARIO(reuses_stderr),
        SCENARIO(starts_without_descriptors),
        SCENARIO(changes_folder),
        SCENARIO(changes_root),
        SCENARIO(clears_environment),
        SCENARIO(overwrites_arguments),
        SCENARIO(sets_locale_and_umask),
        SCENARIO(drops_privileges),
        SCENARIO(enters_user_namespace),
        SCENARIO(forbids_other_system_calls),
        SCENARIO(forbids_other_system_calls_without_prctl),
        SCENARIO(lowers_address_space),
        SCENARIO(starts_with_little_address_space),
        SCENARIO(exhausts_address_space),
        SCENARIO(lowers_descriptor_limit),
        SCENARIO(starts_with_two_free_descriptors),
        SCENARIO(lowers_file_size),
        SCENARIO(starts_with_small_file_size),
        SCENARIO(starts_with_tiny_file_size),
        SCENARIO(deletes_run_folder),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
