/* Built by the tests. Its functions sit in a namespace, a class and another function. */
#include <cstdlib>

void *volatile sink;

namespace store
{

template <typename T> struct Shelf {
    __attribute__((always_inline)) void grow(int count)
    {
        sink = std::malloc(count * sizeof(T));
    }
};

__attribute__((noinline)) void fill(int count)
{
    struct Local {
        __attribute__((noinline)) static void stock(int count)
        {
            Shelf<long>().grow(count);
        }
    };
    Local::stock(count);
    sink = nullptr;
}

} // namespace store

int main(int argc, char **)
{
    store::fill(argc);
}
