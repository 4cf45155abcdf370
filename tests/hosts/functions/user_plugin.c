/* It is not linked with the library that it calls, so that must be opened globally by then. */
#include "tests/hosts/functions/callee.h"

long user_call(long value)
{
    return lib_other(value) + lib_indirect(value);
}
