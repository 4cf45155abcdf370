/* Reaches the library's functions in each way that a linker offers. */
#include "tests/hosts/functions/callee.h"

#include <dlfcn.h>

__asm__(".symver old_versioned, lib_versioned@OLD");
long old_versioned(long value);

static callback *volatile in_data = lib_next;

int main(void)
{
    callback *volatile in_code = lib_next;
    callback *found = (callback *)dlsym(RTLD_DEFAULT, "lib_next");
    CHECK(in_code == in_data && in_code == found && in_code == lib_address_of_next());
    CHECK(dlsym(RTLD_NEXT, "lib_other") == dlsym(RTLD_DEFAULT, "lib_other"));
    callback *indirect = (callback *)dlsym(RTLD_DEFAULT, "lib_indirect");
    Dl_info info;
    CHECK(dladdr(dlsym(RTLD_DEFAULT, "lib_other"), &info) && strstr(info.dli_fname, "callee_"));
    CHECK(strcmp(info.dli_sname, "lib_other") == 0);
    CHECK(info.dli_saddr == dlsym(RTLD_DEFAULT, "lib_other"));
    for (long i = 0; i < 10; i++) {
        CHECK(lib_next(i) + in_code(i) + in_data(i) + found(i) == 4 * (i + 1));
        CHECK(lib_other(i) == i + 2);
        CHECK(lib_indirect(i) == 3 * i && indirect(i) == 3 * i);
        CHECK(old_versioned(i) == i + 100 && lib_versioned(i) == i + 200);
    }
    return 0;
}
