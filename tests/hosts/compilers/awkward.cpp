// Compiles that end badly, nest or come in floods. The first argument names the case.
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

extern "C" {
extern const char *fake_cubin;
extern size_t fake_cubin_size;
int nvrtcCompileProgram(void (*program)(), int count, const char **options);
void *LLVMRunPasses(void *module, const char *passes, void *machine, void *options);
}

static std::jmp_buf escape;

static int compile(
    const char *label, void (*work)() = [] {})
{
    return nvrtcCompileProgram(work, 1, &label);
}

static void allocate_a_megabyte()
{
    for (int i = 0; i < 10; i++) {
        void *volatile block = std::malloc(1000000);
        std::free(block);
    }
}

static void leave_and_go_on()
{
    try {
        compile("throws", [] { throw 1; });
    } catch (int) {
        compile("after_throw");
    }
    if (setjmp(escape) == 0) {
        compile("jumps", [] { std::longjmp(escape, 1); });
    }
    compile("after_jump");
    std::thread([] { compile("ends_thread", [] { pthread_exit(nullptr); }); }).join();
}

static void fork_inside()
{
    static pid_t child;
    compile("forks", [] { child = fork(); });
    if (child == 0) {
        compile("in_child");
        std::exit(0);
    }
    waitpid(child, nullptr, 0);
}

static void flood(int each)
{
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++) {
        threads.emplace_back([each] {
            for (int j = 0; j < each; j++) {
                compile("flood");
            }
        });
    }
    for (auto &thread : threads) {
        thread.join();
    }
}

static void return_cubin(const char *path, size_t size)
{
    std::ifstream file(path, std::ios::binary);
    std::string bytes{std::istreambuf_iterator<char>(file), {}};
    fake_cubin = bytes.data();
    fake_cubin_size = size < bytes.size() ? size : bytes.size();
    compile("cubin");
}

int main(int, char **argv)
{
    std::string which = argv[1];
    if (which == "nests") {
        compile("outer", [] {
            allocate_a_megabyte();
            compile("inner", allocate_a_megabyte);
        });
    } else if (which == "errno") {
        errno = EDOM;
        compile("errno", [] { errno = errno == EDOM ? ERANGE : 0; });
        return errno != ERANGE;
    } else if (which == "dies") {
        compile("dies", [] { std::raise(SIGKILL); });
    } else if (which == "exits") {
        compile("exits", [] { std::exit(3); });
    } else if (which == "leaves") {
        leave_and_go_on();
    } else if (which == "forks") {
        fork_inside();
    } else if (which == "floods") {
        flood(std::stoi(argv[2]));
    } else if (which == "cubin") {
        return_cubin(argv[2], std::stoul(argv[3]));
    } else if (which == "llvm") {
        return LLVMRunPasses(nullptr, "default<O2>", nullptr, nullptr) != nullptr;
    }
    return 0;
}
