/* sweep WORD...: a region "run" for each row. A row is NAME VALUE pairs, and ends at one of:
 *   .  with work      idle  with none      thread, child  with work, run there      failed
 * "flood COUNT" runs that many rows, each with the argument m and one of a name of its own. */
#include "tests/hosts/regions/scenes.h"

#include <perfshim.h>

static char **first;
static char **last;

static void run_row(void)
{
    PERFSHIM_SCOPE("run");
    for (char **pair = first; pair < last; pair += 2) {
        perfshim_argument_text(pair[0], pair[1]);
    }
    if (strcmp(*last, "idle") != 0) {
        perfshim_work(1000, 2000);
    }
    if (strcmp(*last, "failed") == 0) {
        perfshim_verdict(PERFSHIM_FAILED);
    }
}

static void *run_on_thread(void *unused)
{
    run_row();
    return unused;
}

static void flood(long count)
{
    for (long i = 0; i < count; i++) {
        PERFSHIM_SCOPE("run");
        char name[32];
        snprintf(name, sizeof name, "a%ld", i);
        perfshim_argument(name, 1);
        perfshim_argument("m", -i);
    }
}

int main(int argc, char **argv)
{
    for (first = last = argv + 1; last < argv + argc;) {
        if (strcmp(*last, "flood") == 0) {
            flood(strtol(*++last, NULL, 10));
        } else if (strcmp(*last, "thread") == 0) {
            on_threads(1, run_on_thread);
        } else if (strcmp(*last, "child") == 0) {
            in_child(fork, run_row);
        } else if (!strcmp(*last, ".") || !strcmp(*last, "idle") || !strcmp(*last, "failed")) {
            run_row();
        } else {
            last += 2;
            continue;
        }
        first = ++last;
    }
}
