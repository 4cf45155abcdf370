// With at most 32 registers, these cover spills of two widths, a frame without spills, static and
// dynamic shared memory, and spills in a function that is not inlined.

extern "C" __global__ void plain(float *a)
{
    a[threadIdx.x] *= 2;
}

extern "C" __global__ void tile(float *a)
{
    __shared__ float shared[256];
    shared[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = shared[255 - threadIdx.x];
}

extern "C" __global__ void dynamic(float *a)
{
    extern __shared__ float sized_at_launch[];
    sized_at_launch[threadIdx.x] = a[threadIdx.x];
    __syncthreads();
    a[threadIdx.x] = sized_at_launch[255 - threadIdx.x];
}

extern "C" __global__ void array(int *a, int n)
{
    int values[100];
    for (int j = 0; j < n; j++) {
        values[j] = a[j];
    }
    a[0] = values[a[1]];
}

template <class Number, int Count> __device__ __forceinline__ void crowd(Number *a, int n)
{
    Number values[Count];
#pragma unroll
    for (int j = 0; j < Count; j++) {
        values[j] = a[threadIdx.x + j * n];
    }
    for (int round = 0; round < n; round++) {
#pragma unroll
        for (int j = 0; j < Count; j++) {
            values[j] = values[j] * values[(j + 7) % Count] + 1;
        }
    }
#pragma unroll
    for (int j = 0; j < Count; j++) {
        a[threadIdx.x + j * n] = values[j];
    }
}

extern "C" __global__ void spill_floats(float *a, int n)
{
    crowd<float, 36>(a, n);
}

extern "C" __global__ void spill_doubles(double *a, int n)
{
    crowd<double, 18>(a, n);
}

extern "C" __device__ __noinline__ void callee(float *a, int n)
{
    crowd<float, 30>(a, n);
}

extern "C" __global__ void caller(float *a, int n)
{
    callee(a, n);
    a[1] += a[2];
}

__global__ void mangled(int *a)
{
    *a = 1;
}
