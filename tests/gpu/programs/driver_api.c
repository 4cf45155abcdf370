/* Compiles PTX and launches it 25 times, with every function taken from cuGetProcAddress. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define ABI_VERSION 12000

/* `#name` is the plain name; elsewhere cuda.h turns it into that of the current version. */
#define CALL(name, ...) check(#name, ((__typeof__(name) *)find(#name))(__VA_ARGS__))

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry from_ptx() { ret; }\n";

static __typeof__(cuGetProcAddress) *get_address;

static void check(const char *name, CUresult result)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", name, result);
        exit(3);
    }
}

static void *find(const char *name)
{
    void *function = NULL;
    check(name, get_address(name, &function, ABI_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
    check(name, function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
    return function;
}

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    get_address = driver ? (__typeof__(get_address))dlsym(driver, "cuGetProcAddress_v2") : NULL;
    check("libcuda.so.1", get_address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    CUdeviceptr memory = 0;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, ptx);
    CALL(cuModuleGetFunction, &kernel, module, "from_ptx");
    CALL(cuMemAlloc, &memory, 4096);
    CALL(cuMemcpyHtoD, memory, ptx, sizeof(uint64_t));
    for (int i = 0; i < 25; i++) {
        CALL(cuLaunchKernel, kernel, 2, 3, 4, 32, 1, 1, 0, NULL, NULL, NULL);
    }
    CALL(cuStreamSynchronize, NULL);
    return 0;
}
