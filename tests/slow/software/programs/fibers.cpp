// Boost.Context fibers on small stacks that come and go, and move between threads.
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>
#include <vector>

namespace context = boost::context;

template <class Stack> static long run_fibers(Stack stack)
{
    long sum = 0;
    for (int round = 0; round < 50; round++) {
        std::vector<context::fiber> fibers;
        for (int number = 0; number < 40; number++) {
            fibers.emplace_back(std::allocator_arg, stack, [&sum, number](context::fiber &&caller) {
                for (;;) {
                    sum += std::string(100 + number, 'x').size() + (syscall(SYS_gettid) > 0);
                    caller = std::move(caller).resume();
                }
                return std::move(caller);
            });
        }
        auto resume_all_and_drop_one = [&fibers] {
            for (context::fiber &fiber : fibers) {
                fiber = std::move(fiber).resume();
            }
            fibers.erase(fibers.begin() + fibers.size() / 2);
        };
        std::thread(resume_all_and_drop_one).join();
        while (!fibers.empty()) {
            resume_all_and_drop_one();
        }
    }
    return sum;
}

int main()
{
    std::printf("%ld\n", run_fibers(context::protected_fixedsize_stack(16 << 10)));
    std::printf("%ld\n", run_fibers(context::fixedsize_stack(256 << 10)));
}
