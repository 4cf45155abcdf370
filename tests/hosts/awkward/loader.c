/* Hosts that lean on the dynamic loader. The plugins are found through an $ORIGIN run path. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/sendfile.h>

#include "tests/hosts/awkward/scenario.h"

typedef void *plugin_function(void *);

static void *open_plugin(const char *name, int flags)
{
    void *plugin = dlopen(name, flags);
    CHECK(plugin != NULL);
    return plugin;
}

static plugin_function *find(void *plugin, const char *name)
{
    plugin_function *function = (plugin_function *)dlsym(plugin, name);
    CHECK(function != NULL);
    return function;
}

static void swap_blocks(void *plugin, int count)
{
    plugin_function *swap = find(plugin, "plugin_swaps_block");
    for (; count > 0; count--) {
        free(realloc(swap(malloc(5000)), 6000));
    }
}

static void origin_run_path(void)
{
    swap_blocks(open_plugin("small_plugin.so", RTLD_LAZY), 500);
    open_plugin("$ORIGIN/small_plugin.so", RTLD_LAZY);
}

static void deep_binding(void)
{
    swap_blocks(open_plugin("small_plugin.so", RTLD_NOW | RTLD_DEEPBIND), 500);
}

static void new_namespace(void)
{
    void *plugin = dlmopen(LM_ID_NEWLM, "small_plugin.so", RTLD_NOW);
    CHECK(plugin != NULL);
    CHECK(find(plugin, "plugin_swaps_block")(NULL) != NULL);
    churn(5000);
    CHECK(dlclose(plugin) == 0);
}

static void *reload_often(void *unused)
{
    for (int count = 0; count < 100; count++) {
        void *plugin = open_plugin("small_plugin.so", RTLD_NOW);
        swap_blocks(plugin, 10);
        CHECK(dlclose(plugin) == 0);
    }
    return unused;
}

static void reloading_while_threads_allocate(void)
{
    start_churning_threads();
    pthread_t other = start_thread(reload_often, NULL);
    reload_often(NULL);
    join_thread(other);
    CHECK(dlopen("small_plugin.so", RTLD_NOW | RTLD_NOLOAD) == NULL);
}

/* RTLD_NEXT depends on who asks: after the plugin comes libc, and nothing that has its names. */
static void next_symbol_from_plugin(void)
{
    void *plugin = open_plugin("small_plugin.so", RTLD_NOW | RTLD_GLOBAL);
    plugin_function *find_next = find(plugin, "plugin_finds_next");
    CHECK(find_next("plugin_swaps_block") == NULL);
    CHECK(find_next("puts") == dlsym(RTLD_DEFAULT, "puts"));
    CHECK(dlsym(RTLD_NEXT, "plugin_swaps_block") == dlsym(plugin, "plugin_swaps_block"));
}

/* A program may probe for these to learn whether it has a GPU or a compiler. */
static void probing_for_absent_libraries(void)
{
    static const char *const names[] = {"clGetPlatformIDs", "clBuildProgram",      "cuInit",
                                        "unw_backtrace",    "nvrtcCompileProgram", "Py_Initialize",
                                        "_Unwind_Resume"};
    for (size_t index = 0; index < sizeof names / sizeof *names; index++) {
        CHECK(dlsym(RTLD_DEFAULT, names[index]) == NULL);
    }
}

enum {
    PLUGIN_COPIES = 40
};

static void *use_every_copy(void *copies)
{
    for (int index = 0; index < PLUGIN_COPIES; index++) {
        swap_blocks(((void **)copies)[index], 10);
    }
    return NULL;
}

/* More libraries than a thread's table of them has room for, so the loader reallocates it. */
static void many_libraries_with_tls(void)
{
    struct link_map *original = NULL;
    CHECK(dlinfo(open_plugin("small_plugin.so", RTLD_NOW), RTLD_DI_LINKMAP, &original) == 0);
    int source = open(original->l_name, O_RDONLY);
    void *copies[PLUGIN_COPIES];
    for (int index = 0; index < PLUGIN_COPIES; index++) {
        char name[32];
        snprintf(name, sizeof name, "./copy%d.so", index);
        int copy = creat(name, 0700);
        CHECK(sendfile(copy, source, &(off_t){0}, 1 << 24) > 0 && close(copy) == 0);
        copies[index] = open_plugin(name, RTLD_NOW);
        swap_blocks(copies[index], 1);
    }
    pthread_t other = start_thread(use_every_copy, copies);
    use_every_copy(copies);
    join_thread(other);
}

static void plugin_with_static_tls(void)
{
    churn(5000);
    CHECK(find(open_plugin("static_tls_plugin.so", RTLD_NOW), "plugin_finds_state")(NULL) != NULL);
}

static int allocate_in_walk(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)library;
    (void)size;
    (void)unused;
    churn(1000);
    return 0;
}

static void allocation_while_walking_libraries(void)
{
    start_churning_threads();
    pthread_t other = start_thread(reload_often, NULL);
    for (int count = 0; count < 5; count++) {
        dl_iterate_phdr(allocate_in_walk, NULL);
    }
    join_thread(other);
}

static void cxx_plugin_in_c_host(void)
{
    churn(5000);
    void *plugin = open_plugin("cxx_plugin.so", RTLD_NOW);
    join_thread(start_thread(find(plugin, "plugin_throws"), NULL));
    join_thread(start_thread(find(plugin, "plugin_exits_thread"), NULL));
    CHECK(join_thread(start_thread(find(plugin, "plugin_is_cancelled"), NULL)) == PTHREAD_CANCELED);
}

static void pending_dlerror(void)
{
    CHECK(dlerror() == NULL);
    churn(5000);
    CHECK(dlerror() == NULL);
    open_plugin("small_plugin.so", RTLD_NOW);
    CHECK(dlopen("no_such_plugin.so", RTLD_NOW) == NULL);
    churn(5000);
    const char *message = dlerror();
    CHECK(message != NULL && strstr(message, "no_such_plugin.so") != NULL);
    CHECK(dlsym(RTLD_DEFAULT, "puts") != NULL && dlerror() == NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(origin_run_path),         SCENARIO(deep_binding),
        SCENARIO(new_namespace),           SCENARIO(reloading_while_threads_allocate),
        SCENARIO(next_symbol_from_plugin), SCENARIO(probing_for_absent_libraries),
        SCENARIO(many_libraries_with_tls), SCENARIO(allocation_while_walking_libraries),
        SCENARIO(cxx_plugin_in_c_host),    SCENARIO(pending_dlerror),
        SCENARIO(plugin_with_static_tls),
    };
    return RUN_SCENARIO(argc, argv, scenarios);
}
