/* A DRAM model: chips of banks with row buffers, behind a queue that serves row hits first. Each of
 * three threads in each of two processes runs a controller. Beside calling the API, it keeps books
 * of its own in shared memory, which it prints as CSV. */
#include "tests/hosts/regions/scenes.h"

#include <perfshim.h>
#include <stdbool.h>
#include <sys/mman.h>

#define CHIPS 2
#define BANKS_PER_CHIP 4
#define BANKS (CHIPS * BANKS_PER_CHIP)
#define THREADS 3
#define QUEUE_LENGTH 1100
#define HIT_CYCLES 4
#define MISS_CYCLES 30
#define MAX_EVENTS 100000

enum metric {
    LATENCY,
    POSITION,
    RUN_LENGTH,
    METRICS
};

static const char *const metrics[METRICS] = {"latency", "position", "run length"};

struct request {
    int bank;
    int row;
    int64_t arrival;
};

struct controller {
    struct request queue[QUEUE_LENGTH];
    int waiting;
    int open_row[BANKS];
    int run_length[BANKS];
    int64_t now;
};

static struct books {
    _Atomic size_t count;
    struct event {
        const char *what;
        int bank;
        int64_t value;
        int64_t time;
    } events[MAX_EVENTS];
} * books;

static char paths[BANKS][32];
static perfshim_key keys[METRICS][BANKS];
static int process;
static int row_count = 40;

PERFSHIM_COUNTER(served, "controller", "served", "Requests served");
PERFSHIM_COUNTER(deepest, "controller", "deepest", "The longest queue");

static void note(const char *what, int bank, int64_t value, int64_t time)
{
    size_t position = books->count++;
    CHECK(position < MAX_EVENTS);
    books->events[position] = (struct event){what, bank, value, time};
}

static void measure(enum metric metric, int bank, int64_t value, int64_t time)
{
    perfshim_latency_add_at(keys[metric][bank], (uint64_t)value, (uint64_t)time);
    note(metrics[metric], bank, value, time);
}

static void serve(struct controller *controller)
{
    int position = 0;
    for (int i = controller->waiting - 1; i >= 0; i--) {
        const struct request *request = &controller->queue[i];
        position = request->row == controller->open_row[request->bank] ? i : position;
    }
    struct request request = controller->queue[position];
    int bank = request.bank;
    bool is_hit = request.row == controller->open_row[bank];
    controller->waiting--;
    memmove(&controller->queue[position], &controller->queue[position + 1],
            (size_t)(controller->waiting - position) * sizeof request);
    if (!is_hit && controller->run_length[bank] > 0) {
        measure(RUN_LENGTH, bank, controller->run_length[bank], controller->now);
        controller->run_length[bank] = 0;
    }
    controller->open_row[bank] = request.row;
    controller->run_length[bank]++;
    controller->now += is_hit ? HIT_CYCLES : MISS_CYCLES;
    measure(POSITION, bank, position, controller->now);
    measure(LATENCY, bank, controller->now - request.arrival, controller->now);
    perfshim_count(paths[bank], "row hits", is_hit);
    note("row hits", bank, is_hit, controller->now);
    perfshim_counter_add(&served, 1);
}

static int requests_of(int of_process)
{
    return of_process == 0 ? 1500 : 400;
}

/* The processes differ in load and locality, so a mean of their ratios is not the run's. */
static void *control(void *number)
{
    struct controller controller = {0};
    unsigned seed = (unsigned)(process * THREADS) + (unsigned)(size_t)number;
    for (int i = 0; i < requests_of(process); i++) {
        int bank = rand_r(&seed) % (BANKS + 3) % BANKS;
        int row = 1 + rand_r(&seed) % (process == 0 ? row_count : 10 * row_count);
        controller.queue[controller.waiting++] = (struct request){bank, row, controller.now};
        perfshim_counter_max(&deepest, controller.waiting);
        if (controller.waiting == QUEUE_LENGTH || i < 100) {
            serve(&controller);
        }
    }
    while (controller.waiting > 0) {
        serve(&controller);
    }
    return NULL;
}

static void check_list(void)
{
    struct perfshim_counter_entry entries[BANKS + 3] = {0};
    CHECK(perfshim_list_counters(entries, 1) == BANKS + 2 && !entries[1].name);
    CHECK(perfshim_list_counters(entries, BANKS + 3) == BANKS + 2 && !entries[BANKS + 2].name);
    CHECK(strcmp(entries[0].description, "The longest queue") == 0);
    CHECK(entries[0].value == (process == 0 ? QUEUE_LENGTH : 300));
    int64_t requests = 0;
    for (int i = 1; i < BANKS + 2; i++) {
        bool is_served = strcmp(entries[i].name, "served") == 0;
        CHECK(strcmp(entries[i].description, is_served ? "Requests served" : "") == 0);
        CHECK(entries[i].value == perfshim_count_value(entries[i].category, entries[i].name));
        requests += is_served ? entries[i].value : 0;
    }
    CHECK(requests == (int64_t)THREADS * requests_of(process));
}

static void simulate(void)
{
    books = mmap(NULL, sizeof *books, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(books != MAP_FAILED);
    /* The other two keep the default unit, which must not cost them their exact counts. */
    perfshim_metric("latency", "cycles", 1000);
    perfshim_ratio("hit rate", "row hits", "count(latency)");
    for (int bank = 0; bank < BANKS; bank++) {
        snprintf(paths[bank], sizeof paths[bank], "chip%d;bank%d", bank / BANKS_PER_CHIP,
                 bank % BANKS_PER_CHIP);
        for (int metric = 0; metric < METRICS; metric++) {
            keys[metric][bank] = perfshim_latency_key(metrics[metric], paths[bank]);
        }
    }
    pid_t child = fork();
    process = child == 0;
    on_threads(THREADS, control);
    check_list();
    if (child == 0) {
        perfshim_ratio("locality", "run length", " COUNT( run length ) ");
        perfshim_ratio("fill", "deepest", "served");
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    puts("what,path,value,time");
    for (size_t i = 0; i < books->count; i++) {
        const struct event *event = &books->events[i];
        printf("%s,%s,%ld,%ld\n", event->what, paths[event->bank], event->value, event->time);
    }
}

static void scattered(void)
{
    row_count *= 10;
    simulate();
}

static void mistakes(void)
{
    perfshim_ratio("fine", "hits", "hits");
    perfshim_ratio("over zero", "hits", "misses");
    perfshim_ratio("misspelt", "hits", "mises");
    perfshim_ratio("nothing", "count(none)", NULL);
    perfshim_ratio("twice", "hits", "hits");
    perfshim_ratio("twice", "misses", "hits");
    perfshim_latency("edges", "a", 500);
    perfshim_reset();
    perfshim_count("cache", "hits", 3);
    perfshim_count("cache", "misses", 0);
    static const int64_t edges[] = {0, 63, 64, 1023, 1024, -1};
    for (size_t i = 0; i < 2 * sizeof edges / sizeof edges[0]; i++) {
        perfshim_latency("edges", "a", (uint64_t)edges[i / 2]);
    }
    perfshim_latency_key("edges", "b;idle");
}

PLAY_SCENES(SCENE(simulate), SCENE(scattered), SCENE(mistakes))
