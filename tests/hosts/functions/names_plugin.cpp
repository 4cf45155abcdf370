#include <string>

namespace shapes
{

int area(int width, int height)
{
    return width * height;
}

template <typename A, typename B> A first(A a, B)
{
    return a;
}
template int first(int, char);

std::string label()
{
    return "square";
}

} // namespace shapes

extern "C" long lib_throw(long value)
{
    throw value;
}
