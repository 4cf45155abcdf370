// Uses each form of new and delete once, and the mallocx family where the allocator has it.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <new>
#include <string>

namespace store
{

static void *keep(void *block)
{
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

// 16 blocks of 1,024 bytes.
template <typename Size> __attribute__((noinline)) void every_form(Size size)
{
    const std::align_val_t wide{256};
    operator delete(keep(operator new(size)));
    operator delete(keep(operator new(size)), size);
    operator delete(keep(operator new(size, std::nothrow)), std::nothrow);
    operator delete(keep(operator new(size, wide)), wide);
    operator delete(keep(operator new(size, wide)), size, wide);
    operator delete(keep(operator new(size, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](keep(operator new[](size)));
    operator delete[](keep(operator new[](size)), size);
    operator delete[](keep(operator new[](size, std::nothrow)), std::nothrow);
    operator delete[](keep(operator new[](size, wide)), wide);
    operator delete[](keep(operator new[](size, wide)), size, wide);
    operator delete[](keep(operator new[](size, wide, std::nothrow)), wide, std::nothrow);
    free(keep(reallocarray(keep(malloc(size)), 16, size / 16)));
    char text[1024] = {};
    free(keep(strdup(static_cast<char *>(memset(text, 'x', sizeof text - 1)))));
    // libstdc++ allocates this one, and the program frees it.
    std::string grown;
    grown.reserve(size - 1);
    keep(grown.data());
}

template <typename Function> Function *find(const char *name)
{
    return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
}

// 3 blocks.
__attribute__((noinline)) void extended()
{
    auto *allocate = find<void *(size_t, int)>("mallocx");
    void *block = find<void *(void *, size_t, int)>("rallocx")(allocate(100, 0), 5000, 0);
    find<size_t(void *, size_t, size_t, int)>("xallocx")(block, 5000, 0, 0);
    find<void(void *, int)>("dallocx")(block, 0);
    find<void(void *, size_t, int)>("sdallocx")(allocate(300, 0), 300, 0);
    keep(nullptr);
}

} // namespace store

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        if (strcmp(argv[i], "extended") == 0) {
            store::extended();
            continue;
        }
        try {
            operator delete(store::keep(operator new(SIZE_MAX / 4)));
        } catch (const std::bad_alloc &) {
            puts("bad_alloc");
        }
    }
    for (long rounds = strtol(argv[1], nullptr, 10); rounds > 0; rounds--) {
        store::every_form(static_cast<size_t>(argc > 0 ? 1024 : 0));
    }
    return 0;
}
