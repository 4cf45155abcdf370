kernel void tile(global float *a, global float *b)
{
    local float shared[64];
    int i = get_global_id(0);
    shared[i & 63] = a[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    b[i] += shared[(i + 1) & 63];
}

__attribute__((intel_reqd_sub_group_size(16))) kernel void array(global int *a, int n)
{
    int values[1000];
    for (int j = 0; j < n; j++) {
        values[j] = a[j];
    }
    a[0] = values[a[1]];
}
