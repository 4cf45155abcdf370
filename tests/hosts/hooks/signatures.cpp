/* Calls the subject's functions that have generic hooks, in the way that its argument names. */
#include "tests/hosts/hooks/subject.h"

#include <cerrno>
#include <cstdio>
#include <dlfcn.h>
#include <pthread.h>
#include <string>
#include <unistd.h>

namespace
{

struct Farewell {
    ~Farewell()
    {
        std::puts("destroyed");
    }
};

void *be_cancelled(void *)
{
    Farewell farewell;
    subject_call_back([] {
        pthread_cancel(pthread_self());
        pthread_testcancel();
    });
    return nullptr;
}

void throw_through_two_hooks()
{
    try {
        subject_call_back([] { subject_call_back([] { throw 7; }); });
    } catch (int number) {
        std::printf("caught %d\n", number);
    }
}

void call_with_errors_pending()
{
    dlopen("/nowhere/absent.so", RTLD_NOW);
    errno = EDOM;
    int result = subject_step(0);
    int kept = errno == EDOM;
    subject_pid();
    std::printf("%d errno %d dlerror %d\n", result, kept, dlerror() != nullptr);
}

} /* namespace */

int main(int, char **argv)
{
    const std::string mode = argv[1];
    if (mode == "arguments") {
        std::printf("%ld\n", subject_weigh(1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 3, 5, 7, 9));
        auto record = subject_record(4);
        std::printf("%ld %ld %ld\n", record.first, record.second, record.third);
    } else if (mode == "throw") {
        throw_through_two_hooks();
    } else if (mode == "cancel") {
        pthread_t thread;
        pthread_create(&thread, nullptr, be_cancelled, nullptr);
        pthread_join(thread, nullptr);
    } else if (mode == "look-up") {
        auto step = reinterpret_cast<int (*)(int)>(subject_look_up("subject_step"));
        std::printf("%d %d\n", step(0), subject_look_up("subject_weigh") == nullptr);
    } else if (mode == "redirect") {
        int theirs = subject_pid();
        std::printf("%d %d\n", theirs, getpid() > 0);
    } else {
        call_with_errors_pending();
    }
    return 0;
}
