/* A program that links the subject, built in several ways. With TAKE_ADDRESS it also calls through
 * pointers, and tells whether every way of getting the address gives the same one. */
#include "tests/hosts/hooks/subject.h"

#include <dlfcn.h>
#include <stdio.h>

int caller_constructor(void);

#ifdef TAKE_ADDRESS
static int (*const constant_table[])(int) = {NULL, subject_step};
static int (*volatile variable_table[])(int) = {NULL, subject_step};
#endif

int main(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    printf("direct %d\n", subject_step(0));
    printf("constructor %d\n", caller_constructor());
#ifdef TAKE_ADDRESS
    int (*volatile taken)(int) = subject_step;
    int (*const *volatile constants)(int) = constant_table;
    printf("pointer %d\n", taken(0));
    printf("tables %d %d\n", constants[1](0), variable_table[1](0));
    printf("equal %d\n", taken == constants[1] && taken == variable_table[1] &&
                             (void *)taken == dlsym(RTLD_DEFAULT, "subject_step"));
#endif
    return 0;
}
