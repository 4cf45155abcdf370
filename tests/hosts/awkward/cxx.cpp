/* C++ that unwinds through the allocator, or uses the rarer forms of new. */
#include <cstdint>
#include <future>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/hosts/awkward/scenario.h"

static volatile size_t too_many_bytes = SIZE_MAX / 4;

static void throw_often()
{
    for (int count = 0; count < 200; count++) {
        try {
            std::vector<std::string> unwound(8, std::string(1000, 'x'));
            throw std::runtime_error(unwound[0]);
        } catch (const std::runtime_error &) {
            churn(10);
        }
    }
    throw std::out_of_range("from a thread");
}

static void exceptions_across_threads()
{
    std::future<void> results[] = {std::async(std::launch::async, throw_often),
                                   std::async(std::launch::async, throw_often)};
    for (auto &result : results) {
        try {
            result.get();
        } catch (const std::out_of_range &error) {
            puts(error.what());
        }
    }
}

static void bad_alloc()
{
    try {
        ::operator delete(::operator new(too_many_bytes));
    } catch (const std::bad_alloc &) {
        mark();
    }
    CHECK(::operator new[](too_many_bytes, std::nothrow) == nullptr);
}

static void handle_shortage()
{
    static int calls;
    mark();
    if (++calls == 3) {
        std::set_new_handler(nullptr);
    }
}

static void new_handler()
{
    std::set_new_handler(handle_shortage);
    bad_alloc();
}

static void aligned_new()
{
    struct alignas(4096) page {
        char bytes[MARK_BYTES];
    };
    page *one = new page;
    page *array = new (std::nothrow) page[1];
    CHECK((reinterpret_cast<uintptr_t>(one) | reinterpret_cast<uintptr_t>(array)) % 4096 == 0);
    delete one;
    delete[] array;
}

struct marks_when_destroyed {
    ~marks_when_destroyed()
    {
        mark();
    }
};

static void late_destructors()
{
    static marks_when_destroyed at_exit;
    std::thread([] { thread_local marks_when_destroyed with_thread; }).join();
}

int main(int argc, char **argv)
{
    static const scenario scenarios[] = {
        SCENARIO(exceptions_across_threads),
        SCENARIO(bad_alloc),
        SCENARIO(new_handler),
        SCENARIO(aligned_new),
        SCENARIO(late_destructors),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
