#include "report/core/base/relative_path.h"

#include <criterion/criterion.h>
#include <string.h>

Test(relative_path, one_spelling_for_each_file)
{
    static const char *const cases[][4] = {
        {"../../inc/./a.h", "/p/b/deep", "/p", "inc/a.h"},
        {"/p//inc/a.h", "/elsewhere", "/p/", "inc/a.h"},
        {"/usr/bin/../lib/../include/map", "/p", "/p", "/usr/include/map"},
        {"../p2/a.c", "/p", "/p", "/p2/a.c"},
        {"..", "/p/b", "/p", "."},
        {"../../..", "/p", "/p", "/"},
        {"..a/.b", "/p", "/p", "..a/.b"},
        {"usr/a.h", "/", "/", "/usr/a.h"},
        {"a.c", "/p", "", "/p/a.c"},
        {"a/../../../b/../c", NULL, "/p", "../../c"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char result[PATH_MAX];
        cr_expect(relative_path(cases[i][0], cases[i][1], cases[i][2], result));
        cr_expect_str_eq(result, cases[i][3]);
    }
}

Test(relative_path, a_path_that_is_too_long_is_left_as_it_was)
{
    char path[PATH_MAX] = "";
    char result[PATH_MAX];
    memset(path, 'x', sizeof path - 2);
    cr_expect_not(relative_path(path, "/p", "/p", result));
    cr_expect_str_eq(result, path);
}
