#include "collectors/python/layout.h"

#include <stddef.h>

// clang-format off
static const struct python_layout layouts[] = {
    [10 - PYTHON_OLDEST_MINOR] = {
        PYTHON_FRAME_OBJECTS,
        .thread_cframe = 48, .thread_frame = 24, .cframe_previous = 8,
        .frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
        .frame_generator = 88, .frame_depth = 80,
        .code_first_line = 40, .code_file = 104, .code_name = 112, .code_lines = 120,
        .code_bytes = 176, .ascii_data = 48, .unicode_data = 72,
    },
    [11 - PYTHON_OLDEST_MINOR] = {
        PYTHON_CFRAMES,
        .thread_cframe = 56, .cframe_frame = 8, .cframe_previous = 16,
        .frame_previous = 48, .frame_code = 32, .frame_instruction = 56, .frame_owner = 69,
        .code_first_line = 72, .code_file = 112, .code_name = 120, .code_lines = 136,
        .code_first_traceable = 168, .code_bytes = 184, .ascii_data = 48, .unicode_data = 72,
    },
    [12 - PYTHON_OLDEST_MINOR] = {
        PYTHON_ENTRY_FRAMES,
        .thread_cframe = 56, .cframe_frame = 0, .cframe_previous = 8,
        .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
        .code_first_line = 68, .code_file = 112, .code_name = 120, .code_lines = 136,
        .code_first_traceable = 176, .code_bytes = 192, .ascii_data = 40, .unicode_data = 56,
    },
    [13 - PYTHON_OLDEST_MINOR] = {
        PYTHON_ENTRY_FRAMES,
        .thread_frame = 72,
        .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
        .code_first_line = 68, .code_file = 112, .code_name = 120, .code_lines = 136,
        .code_first_traceable = 184, .code_bytes = 200, .ascii_data = 40, .unicode_data = 56,
    },
    [14 - PYTHON_OLDEST_MINOR] = {
        PYTHON_ENTRY_FRAMES,
        .thread_frame = 72,
        .frame_previous = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 74,
        .code_first_line = 68, .code_file = 112, .code_name = 120, .code_lines = 136,
        .code_first_traceable = 192, .code_bytes = 208, .ascii_data = 40, .unicode_data = 56,
    },
};
// clang-format on

const struct python_layout *python_layout_of(int minor)
{
    bool is_known = minor >= PYTHON_OLDEST_MINOR && minor <= PYTHON_NEWEST_MINOR;
    return is_known ? &layouts[minor - PYTHON_OLDEST_MINOR] : NULL;
}
