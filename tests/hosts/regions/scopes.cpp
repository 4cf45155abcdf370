/* perfshim's scope macro and NVTX's C++ ranges, left by an exception. */
#include <nvtx3/nvtx3.hpp>
#include <perfshim.h>
#include <stdexcept>
#include <string>

struct engine {
    static constexpr const char *name = "engine";
};

static void fail(const std::string &name)
{
    PERFSHIM_SCOPE(name.c_str());
    NVTX3_FUNC_RANGE_IN(engine);
    const nvtx3::scoped_range range{"range"};
    throw std::runtime_error(name);
}

int main()
{
    for (int i = 0; i < 2; i++) {
        try {
            fail("attempt");
        } catch (const std::runtime_error &) {
            PERFSHIM_SCOPE("recover");
        }
    }
}
