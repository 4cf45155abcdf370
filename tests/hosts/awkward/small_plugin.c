/* A plugin with thread-local storage, whose blocks cross to and from its host. */
#include <dlfcn.h>
#include <stdlib.h>

static _Thread_local long calls[8];

/* Frees the host's block, and gives one of its own. */
void *plugin_swaps_block(void *block)
{
    free(block);
    return calloc(1, 3000 + calls[0]++ % 100);
}

void *plugin_finds_next(void *name)
{
    void *volatile found = dlsym(RTLD_NEXT, name);
    return found;
}
