/* Throws through timed calls, and then calls functions with C++ names. */
#include <string>

extern "C" {
long lib_call(long (*function)(long), long value);
long lib_jump(long (*function)(long), long value);
long lib_throw(long value);
}

namespace shapes
{
int area(int width, int height);
template <typename A, typename B> A first(A a, B b);
std::string label();
} // namespace shapes

static int destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

static long through_tail_call(long value)
{
    Guard guard;
    return lib_jump(lib_throw, value);
}

static long catch_inside(long value)
{
    try {
        return lib_throw(value);
    } catch (long thrown) {
        return thrown;
    }
}

int main()
{
    long sum = 0;
    for (long i = 0; i < 100; i++) {
        try {
            lib_call(through_tail_call, i);
        } catch (long thrown) {
            sum += thrown;
        }
        sum += lib_call(catch_inside, 0);
    }
    bool are_named = shapes::area(2, 3) == 6 && shapes::first(4, 'c') == 4;
    return sum == 5050 && destroyed == 100 && are_named && shapes::label() == "square" ? 0 : 1;
}
