#version 450
layout(local_size_x_id = 0, local_size_y = 2) in;
layout(constant_id = 1) const int rounds = 1;
layout(binding = 0) buffer Values { uint values[]; };

void main()
{
    uint value = values[gl_GlobalInvocationID.x];
    for (int i = 0; i < rounds; i++) {
        value = value * 1664525u + (value >> 7) + 1013904223u;
    }
    if (gl_GlobalInvocationID.y == 0) {
        values[gl_GlobalInvocationID.x + 4096] += value;
    }
}
