#include "tests/system/collectors/heap/stack_tables.h"

#define MIB (1 << 20)
#define EVERY_FORM "*;void store::every_form<unsigned long>(unsigned long)*"

static char *after_perfshim(const char *library)
{
    return formatted("LD_PRELOAD=%s %s", build_path("libperfshim.so"), library);
}

/* The two runs differ by 100 rounds, which takes out what the libraries allocate. */
static void expect_each_counted_once(const char *host, const char *library, const char *extra)
{
    struct run *runs[2];
    for (int i = 0; i < 2; i++) {
        runs[i] = RUN_OK(.argv = LIST(host_path(host), i ? "101" : "1", extra),
                         .env = LIST(after_perfshim(library)));
    }
    for (const char *const *column = LIST("allocations", "frees"); *column; column++) {
        cr_assert_eq(heap_figure(runs[1], *column) - heap_figure(runs[0], *column), 1600);
    }
    cr_assert_eq(heap_figure(runs[1], "requested_bytes") - heap_figure(runs[0], "requested_bytes"),
                 1600 * 1024);
    cr_assert_eq(heap_figure(runs[1], "live_bytes"), heap_figure(runs[0], "live_bytes"));

    struct run *exact = RUN_OK(.argv = LIST(host_path(host), "2", extra),
                               .env = LIST(after_perfshim(library), EVERY_BLOCK));
    EXPECT_SUM(stacks_of(exact), EVERY_FORM, "allocations", 32);
    EXPECT_SUM(stacks_of(exact), EVERY_FORM, "live_bytes", 0);
    cr_assert_str_eq(exact->out, extra ? "bad_alloc\n" : "");
    cr_assert_not(process_has_table(process_folder(exact->folder, NULL), "mmap_stacks"));
}

Test(allocators, glibc)
{
    expect_each_counted_once("heap/every_new", "", "throw");
}

Test(allocators, jemalloc_preloaded)
{
    expect_each_counted_once("heap/every_new", "libjemalloc.so.2", "throw");
}

Test(allocators, jemalloc_linked)
{
    expect_each_counted_once("heap/every_new_linked", "", "throw");
}

Test(allocators, tcmalloc)
{
    expect_each_counted_once("heap/every_new", "libtcmalloc_minimal.so.4", "throw");
}

/* Built as C, mimalloc aborts where the others throw. */
Test(allocators, mimalloc)
{
    expect_each_counted_once("heap/every_new", "libmimalloc.so", NULL);
}

/* The host asks the allocator for each block's size. A run of no rounds gives what the libraries
 * allocate. */
static void expect_the_allocators_own_sizes(const char *library)
{
    const char *const *env = LIST(after_perfshim(library));
    struct run *idle = RUN_OK(HOST("every_size", "0"), .env = env);
    struct run *run = RUN_OK(HOST("every_size", "4"), .env = env);
    char *rest = run->out;
    for (const char *const *column = LIST("allocations", "frees", "requested_bytes", "live_bytes");
         *column; column++) {
        int64_t expected = strtoll(rest, &rest, 10);
        cr_assert_gt(expected, 0);
        cr_assert_eq(heap_figure(run, *column) - heap_figure(idle, *column), expected, "%s, %s",
                     library, *column);
    }
}

Test(allocators, live_bytes_are_the_allocators_own_sizes)
{
    expect_the_allocators_own_sizes("");
    expect_the_allocators_own_sizes("libjemalloc.so.2");
    expect_the_allocators_own_sizes("libmimalloc.so");
    expect_the_allocators_own_sizes("libtcmalloc_minimal.so.4");
    expect_the_allocators_own_sizes("libtcmalloc_minimal_debug.so.4");
}

Test(allocators, the_mallocx_family)
{
    struct csv *stacks =
        stacks_of(RUN_OK(HOST("every_new_linked", "0", "extended"), .env = LIST(EVERY_BLOCK)));
    EXPECT_SUM(stacks, "*;store::extended()", "allocations", 3);
    EXPECT_SUM(stacks, "*;store::extended()", "requested_bytes", 5400);
    EXPECT_SUM(stacks, "*;store::extended()", "live_bytes", 0);
}

static void expect_empty_figures(const struct run *run, const char *warning)
{
    struct csv *heap = run_table(run, NULL, "heap");
    for (const char *const *column = LIST("allocations", "frees", "peak_bytes", "live_bytes");
         *column; column++) {
        cr_assert_str_empty(csv_text(heap, 0, *column), "%s", heap->text);
    }
    cr_assert(has_warning(run, warning));
    for (const char *const *table = LIST("heap_stacks", "heap_sizes", "threads"); *table; table++) {
        cr_assert_not(process_has_table(process_folder(run->folder, NULL), *table), "%s", *table);
    }
}

Test(allocators, a_programs_own_malloc_gives_empty_figures)
{
    expect_empty_figures(RUN_OK(HOST("own_malloc", "")), "*a malloc of its own*");
}

Test(allocators, an_allocator_preloaded_first_gives_empty_figures)
{
    char *preload = formatted("LD_PRELOAD=libjemalloc.so.2 %s", build_path("libperfshim.so"));
    expect_empty_figures(RUN_OK(HOST("every_new", "1"), .env = LIST(preload)), "*LD_PRELOAD*");
}

Test(allocators, an_allocator_that_cannot_tell_sizes_gives_empty_figures)
{
    char *preload = after_perfshim(host_path("heap/own_malloc.so"));
    expect_empty_figures(RUN_OK(HOST("holders", "many-stacks"), .env = LIST(preload)),
                         "*no malloc_usable_size*");
}

Test(mappings, each_stack_is_charged_for_what_it_made_usable)
{
    struct csv *stacks = run_table(RUN_OK(HOST("mappings", "all")), NULL, "mmap_stacks");
    EXPECT_SUM(stacks, "*;with_hole", "requested_bytes", 8 * MIB);
    EXPECT_SUM(stacks, "*;with_hole", "live_bytes", 6 * MIB);
    EXPECT_SUM(stacks, "*;to_be_moved", "live_bytes", 0);
    EXPECT_SUM(stacks, "*;moves", "live_bytes", 4 * MIB);
    EXPECT_SUM(stacks, "*;commits", "requested_bytes", 7 * MIB);
    EXPECT_SUM(stacks, "*;commits", "live_bytes", 6 * MIB);
    EXPECT_SUM(stacks, "*;brief", "at_peak_bytes", 100 * MIB);
    EXPECT_SUM(stacks, "*", "at_peak_bytes", 116 * MIB);
    EXPECT_SUM(stacks, "*", "live_bytes", 16 * MIB);
    EXPECT_SUM(stacks, "*;with_hole", "live_large_resident_bytes", 2 * MIB);
    int64_t resident = sum_over(stacks, "*;brief", "large_resident_bytes");
    cr_assert(resident >= 10 * MIB && resident <= 12 * MIB, "%s", stacks->text);
}
