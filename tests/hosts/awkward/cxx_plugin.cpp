/* C++ that a C host loads late. Each function makes one mark if its stack unwinds properly. */
#include <stdexcept>

#include "tests/hosts/awkward/scenario.h"

struct marks_when_unwound {
    ~marks_when_unwound()
    {
        mark();
    }
};

extern "C" void *plugin_throws(void *unused)
{
    try {
        marks_when_unwound guard;
        churn(5000);
        throw std::runtime_error("unwind");
    } catch (const std::runtime_error &) {
        return unused;
    }
}

extern "C" void *plugin_exits_thread(void *unused)
{
    marks_when_unwound guard;
    pthread_exit(unused);
}

extern "C" void *plugin_is_cancelled(void *unused)
{
    marks_when_unwound guard;
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return unused;
}
