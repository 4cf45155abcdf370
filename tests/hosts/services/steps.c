/* Usage: steps HITS. Enters regions and counts, in amounts that follow the argument. */
#include <perfshim.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long hits = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 0; i < hits; i++) {
        perfshim_begin("step");
        perfshim_count("work", "=items, \"all\"\n\x1b[2J", 3);
        perfshim_end();
    }
    perfshim_count("work", "steady", 7);
    perfshim_begin(hits > 10 ? "long run" : "short run");
    perfshim_end();
    return 0;
}
