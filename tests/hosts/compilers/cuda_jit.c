/* Calls NVIDIA's compiler libraries, and prints a checksum of each result.
 *
 *     cuda_jit nvrtc FILE OPTION...   compiles the file, and prints the log
 *     cuda_jit repeats                compiles small sources, some of them again
 *     cuda_jit link FILE ARCH         compiles the file to PTX, and links that
 *     cuda_jit nvvm                   compiles a module of NVVM IR */
#include <nvJitLink.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* libNVVM's header is not in every installation. */
int nvvmCreateProgram(void **program);
int nvvmAddModuleToProgram(void *program, const char *bytes, size_t size, const char *name);
int nvvmCompileProgram(void *program, int count, const char **options);
int nvvmGetCompiledResultSize(void *program, size_t *size);
int nvvmGetCompiledResult(void *program, char *result);
int nvvmDestroyProgram(void **program);

static char source[1 << 16];
static char result[1 << 22];

static void require(int code)
{
    if (code != 0) {
        fprintf(stderr, "a call gave %d\n", code);
        exit(1);
    }
}

static void read_source(const char *path)
{
    FILE *file = fopen(path, "r");
    require(!file || fread(source, 1, sizeof source - 1, file) == 0);
    fclose(file);
}

static void print_checksum(size_t size)
{
    unsigned long sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum = sum * 31 + (unsigned char)result[i];
    }
    printf("result: %zu bytes, checksum %lx\n", size, sum);
}

static nvrtcProgram create(const char *text, const char *name, const char *header)
{
    nvrtcProgram program;
    require(nvrtcCreateProgram(&program, text, name, header != NULL, &header,
                               (const char *[]){"header.h"}));
    return program;
}

static void compile_file(const char *path, int count, char **options)
{
    read_source(path);
    nvrtcProgram program = create(source, "kernels.cu", NULL);
    require(nvrtcCompileProgram(program, count, (const char **)options));
    require(nvrtcGetProgramLog(program, result));
    fputs(result, stderr);
    size_t size;
    require(nvrtcGetCUBINSize(program, &size));
    require(nvrtcGetCUBIN(program, result));
    print_checksum(size);
    require(nvrtcDestroyProgram(&program));
}

__attribute__((noinline)) void compile_small(const char *name, const char *option,
                                             const char *header, const char *expression)
{
    nvrtcProgram program =
        create("static __device__ int n; template <int N> __global__ void k() { n++; }\n"
               "__global__ void other() { n++; }",
               name, header);
    if (expression) {
        require(nvrtcAddNameExpression(program, expression));
    }
    printf("%s: %d\n", name, nvrtcCompileProgram(program, 1, &option));
    require(nvrtcDestroyProgram(&program));
}

static void compile_repeats(void)
{
    compile_small("first", "-DA=/tmp/tmpk3j4h5/x", NULL, NULL);
    compile_small("again", "-DA=/tmp/tmp9zq81b/x", NULL, NULL);
    compile_small("option", "-DB", NULL, NULL);
    compile_small("header", "-DB", "int a;", NULL);
    compile_small("expression", "-DB", NULL, "k<1>");
    compile_small("=bad, \"name\"", "--no-such-option", NULL, NULL);
}

static void link_file(const char *path, const char *architecture)
{
    read_source(path);
    nvrtcProgram program = create(source, "kernels.cu", NULL);
    size_t size;
    require(nvrtcCompileProgram(program, 0, NULL));
    require(nvrtcGetPTXSize(program, &size));
    require(nvrtcGetPTX(program, result));
    nvJitLinkHandle link;
    require(nvJitLinkCreate(&link, 1, &architecture));
    require(nvJitLinkAddData(link, NVJITLINK_INPUT_PTX, result, size, "kernels.ptx"));
    require(nvJitLinkComplete(link));
    require(nvJitLinkGetLinkedCubinSize(link, &size));
    require(nvJitLinkGetLinkedCubin(link, result));
    print_checksum(size);
    require(nvJitLinkDestroy(&link));
}

static void compile_nvvm(void)
{
    const char *module = "target triple = \"nvptx64-nvidia-cuda\"\n"
                         "target datalayout = \"e-i64:64-i128:128-v16:16-v32:32-n16:32:64\"\n"
                         "define void @nothing() { ret void }\n"
                         "!nvvmir.version = !{!0}\n"
                         "!0 = !{i32 2, i32 0}\n";
    void *program;
    size_t size;
    require(nvvmCreateProgram(&program));
    require(nvvmAddModuleToProgram(program, module, strlen(module), "module.ll"));
    require(nvvmCompileProgram(program, 1, (const char *[]){"-arch=compute_80"}));
    require(nvvmGetCompiledResultSize(program, &size));
    require(nvvmGetCompiledResult(program, result));
    print_checksum(size);
    require(nvvmDestroyProgram(&program));
}

int main(int argc, char **argv)
{
    if (argc >= 3 && strcmp(argv[1], "nvrtc") == 0) {
        compile_file(argv[2], argc - 3, argv + 3);
    } else if (argc == 2 && strcmp(argv[1], "repeats") == 0) {
        compile_repeats();
    } else if (argc == 4 && strcmp(argv[1], "link") == 0) {
        link_file(argv[2], argv[3]);
    } else if (argc == 2 && strcmp(argv[1], "nvvm") == 0) {
        compile_nvvm();
    } else {
        return 2;
    }
    return 0;
}
