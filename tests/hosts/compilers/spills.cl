/* Each keeps more values live than there are registers, but for the last. */
#define KERNEL(name, count)                                                          \
    __attribute__((intel_reqd_sub_group_size(16))) kernel void name(global float *a, int n) \
    {                                                                                \
        float values[count];                                                         \
        a += get_global_id(0);                                                       \
        _Pragma("unroll") for (int i = 0; i < count; i++) values[i] = a[i * n];      \
        for (int turn = 0; turn < n; turn++) {                                       \
            _Pragma("unroll") for (int i = 0; i < count; i++)                        \
                values[i] = values[i] * values[(i + 7) % count] + turn;              \
        }                                                                            \
        _Pragma("unroll") for (int i = 0; i < count; i++) a[i * n] = values[i];      \
    }

KERNEL(wide, 72)
KERNEL(wider, 96)
KERNEL(narrow, 8)
