/* Usage: other_apis [hip] [level-zero]. Probes both APIs, and uses those that are named: HIP
 * through a linked import, and Level Zero through dlsym. */
#include "tests/hosts/gpu/other_apis.h"

#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv)
{
    int devices = 0;
    void *library = dlopen("other_apis_plugin.so", RTLD_NOW);
    __typeof__(zeCommandQueueCreate) *create_queue = dlsym(library, "zeCommandQueueCreate");
    int status = hipGetDeviceCount(&devices) | zeInit(0);
    for (int i = 1; i < argc; i++) {
        void *queue;
        if (strcmp(argv[i], "hip") == 0) {
            status |= hipLaunchKernel("kernel", (struct dim3){1, 2, 3}, (struct dim3){4, 5, 6},
                                      (void *[]){"argument"}, 7, "stream");
        } else {
            status |= create_queue(NULL, NULL, NULL, &queue);
        }
    }
    return status;
}
