// A small C++ unit with headers, templates and functions for a compiler to spend time on.
#include <vector>

template <int N> struct Countdown {
    static int sum(const int *values) { return values[N] + Countdown<N - 1>::sum(values); }
};

template <> struct Countdown<0> {
    static int sum(const int *values) { return values[0]; }
};

int add_up(std::vector<int> values, int last)
{
    values.push_back(last);
    return Countdown<40>::sum(values.data());
}
