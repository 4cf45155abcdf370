/* Opens the library three times. Usage: opens CALLEE USER local|global|late */
#include "tests/hosts/functions/callee.h"

#include <dlfcn.h>

static void call_five_times(void *library, const char *name, long expected)
{
    callback *function = (callback *)dlsym(library, name);
    for (int i = 0; i < 5; i++) {
        CHECK(function && function(1) == expected);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    int scope = strcmp(argv[3], "local") == 0 ? RTLD_LOCAL : RTLD_GLOBAL;
    for (int round = 0; round < 3; round++) {
        void *user = strcmp(argv[3], "late") == 0 ? dlopen(argv[2], RTLD_LAZY) : NULL;
        void *callee = dlopen(argv[1], RTLD_LAZY | scope);
        CHECK(callee);
        call_five_times(callee, "lib_next", 2);
        void *(*address_of_next)(void) = (void *(*)(void))dlsym(callee, "lib_address_of_next");
        CHECK(address_of_next() == dlsym(callee, "lib_next"));
        user = user || scope == RTLD_LOCAL ? user : dlopen(argv[2], RTLD_LAZY);
        if (user) {
            call_five_times(user, "user_call", 6);
        }
        dlclose(callee);
        if (user) {
            call_five_times(user, "user_call", 6);
            dlclose(user);
        }
    }
    return 0;
}
