/* The shared memory of all processes together, with each page counted once.
 *
 * Each shared object is cut into pieces at the ends of its mappings. A piece counts while any
 * process has it mapped, and the total is taken at the moment when it was greatest. */
#include "report/cli/cells.h"
#include "report/cli/grid.h"
#include "report/cli/human.h"
#include "report/stacks/call_sites.h"
#include "report/summary/summary.h"
#include "report/summary/workload.h"

#include <math.h>

#define MIN_SHOWN_BYTES (1 << 20)
#define MIN_FINDING_BYTES (32 << 20)
#define MIN_FINDING_SHARE_OF_RSS 0.25L
#define MIN_HOLDER_SHARE 0.02L
#define MIN_FINDING_HOLDER_SHARE 0.1L
#define HOLDERS_IN_A_FINDING 3
#define NOTABLE_EXCESS 1.1L

/* A place in a shared object. */
struct place {
    GQuark host;
    long double device;
    long double inode;
    long double offset;
};

/* From its place to the next piece's. */
struct piece {
    struct place place;
    long double filled_bytes;
    size_t mapping_count;
};

struct mapping {
    struct place place;
    long double bytes;
    long double filled_bytes;
    long double mapped_ns; /* since 1970 */
    long double unmapped_ns;
    const struct name *stack;
    const struct process *process;
    size_t first_piece;
    size_t end_piece;
};

struct event {
    long double time_ns;
    bool is_end;
    const struct mapping *mapping;
};

struct holder {
    char *text;
    const char *program;
    long double bytes;
    const struct name *line;
};

struct state {
    GArray *mappings;
    size_t process_count;
    long double greatest_rss_bytes;
    long double sum_of_rows_bytes; /* what merging the processes' rows gives */
    bool is_lower_bound;
    long double peak_bytes;
    GPtrArray *holders; /* of struct holder *, greatest first */
};

#define PIECE(pieces, i) (&g_array_index(pieces, struct piece, i))
#define MAPPING(mappings, i) (&g_array_index(mappings, struct mapping, i))

static void release(void *data)
{
    struct state *state = data;
    g_clear_pointer(&state->mappings, g_array_unref);
    g_clear_pointer(&state->holders, g_ptr_array_unref);
}

static void add_mapping(struct state *state, const struct process *process,
                        const struct table *table, const struct row *row, long double wall_ns)
{
    long double unmapped_ns = cells_number(table, row, "unmapped_ns");
    long double mapped_ns = cells_number(table, row, "mapped_ns");
    struct mapping mapping = {
        .place = {g_quark_from_string(process->host), cells_number(table, row, "device"),
                  cells_number(table, row, "inode"), cells_number(table, row, "offset_bytes")},
        .bytes = cells_number(table, row, "bytes"),
        .filled_bytes = cells_number(table, row, "filled_bytes"),
        .mapped_ns = process->started_unix_ns + mapped_ns,
        .unmapped_ns =
            process->started_unix_ns + fmaxl(isnan(unmapped_ns) ? wall_ns : unmapped_ns, mapped_ns),
        .stack = cells_name(table, row, "stack"),
        .process = process,
    };
    const struct place *place = &mapping.place;
    if (mapping.bytes > 0 && isfinite(place->device + place->inode + place->offset + mapped_ns +
                                      mapping.bytes + mapping.filled_bytes)) {
        g_array_append_val(state->mappings, mapping);
    }
}

static void visit(struct summary *summary, void *data, const struct process *process,
                  const struct profile *profile)
{
    struct state *state = data;
    const struct table *table = profile_table(profile, "shared_mappings");
    state->greatest_rss_bytes = fmaxl(state->greatest_rss_bytes, process->max_rss_bytes);
    if (!cells_row(table, 0) || workload_is_build_tool(summary->set, process)) {
        return;
    }
    if (!state->mappings) {
        state->mappings = g_array_new(false, false, sizeof(struct mapping));
    }
    state->process_count++;
    state->is_lower_bound |= cells_sum(table, "replaced") > 0;
    long double wall_ns = cells_sum(profile_table(profile, "process"), "wall_ns");
    EACH_ROW(table, row) {
        add_mapping(state, process, table, row, isnan(wall_ns) ? INFINITY : wall_ns);
    }
    const struct table *stacks = profile_table(profile, "mmap_stacks");
    EACH_ROW(stacks, row) {
        if (strcmp(cells_text(stacks, row, "kind"), "shared") == 0) {
            state->sum_of_rows_bytes += cells_number(stacks, row, "resident_bytes");
        }
    }
}

/* It also compares pieces, which begin with their place. */
static int by_place(const void *left_item, const void *right_item)
{
    const struct place *left = left_item;
    const struct place *right = right_item;
    int order = compare_numbers(left->host, right->host);
    order = order ? order : compare_numbers(left->device, right->device);
    order = order ? order : compare_numbers(left->inode, right->inode);
    return order ? order : compare_numbers(left->offset, right->offset);
}

static int by_size(const void *left, const void *right)
{
    return compare_numbers(((const struct mapping *)left)->bytes,
                           ((const struct mapping *)right)->bytes);
}

static int by_start(const void *left, const void *right)
{
    return compare_numbers(((const struct mapping *)left)->mapped_ns,
                           ((const struct mapping *)right)->mapped_ns);
}

static int by_time(const void *left_item, const void *right_item)
{
    const struct event *left = left_item;
    const struct event *right = right_item;
    int order = compare_numbers(left->time_ns, right->time_ns);
    return order ? order : left->is_end - right->is_end;
}

static int by_bytes_held(const void *left, const void *right)
{
    return compare_numbers((*(struct holder *const *)right)->bytes,
                           (*(struct holder *const *)left)->bytes);
}

static struct place end_of(const struct mapping *mapping)
{
    struct place end = mapping->place;
    end.offset += mapping->bytes;
    return end;
}

static size_t piece_at(GArray *pieces, struct place place)
{
    guint position = 0;
    g_array_binary_search(pieces, &place, by_place, &position);
    return position;
}

static GArray *cut_into_pieces(GArray *mappings)
{
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(struct place));
    for (size_t i = 0; i < mappings->len; i++) {
        struct place ends[] = {MAPPING(mappings, i)->place, end_of(MAPPING(mappings, i))};
        g_array_append_vals(places, ends, G_N_ELEMENTS(ends));
    }
    g_array_sort(places, by_place);
    GArray *pieces = g_array_new(false, false, sizeof(struct piece));
    for (size_t i = 0; i < places->len; i++) {
        struct piece piece = {.place = g_array_index(places, struct place, i)};
        if (i == 0 || by_place(&piece, PIECE(pieces, pieces->len - 1)) != 0) {
            g_array_append_val(pieces, piece);
        }
    }
    for (size_t i = 0; i < mappings->len; i++) {
        struct mapping *mapping = MAPPING(mappings, i);
        mapping->first_piece = piece_at(pieces, mapping->place);
        mapping->end_piece = piece_at(pieces, end_of(mapping));
    }
    return pieces;
}

static long double room_in(GArray *pieces, size_t i)
{
    const struct piece *piece = PIECE(pieces, i);
    return PIECE(pieces, i + 1)->place.offset - piece->place.offset - piece->filled_bytes;
}

/* Spreads over the mapping's pieces what smaller mappings have not yet placed there. */
static void fill_pieces(GArray *pieces, const struct mapping *mapping)
{
    long double room = 0;
    for (size_t i = mapping->first_piece; i < mapping->end_piece; i++) {
        room += room_in(pieces, i);
    }
    long double missing = fminl(mapping->filled_bytes - (mapping->bytes - room), room);
    for (size_t i = mapping->first_piece; missing > 0 && i < mapping->end_piece; i++) {
        PIECE(pieces, i)->filled_bytes += missing * room_in(pieces, i) / room;
    }
}

/* Returns the bytes that no other mapping has. */
static long double map_pieces(GArray *pieces, const struct mapping *mapping, bool is_end)
{
    long double bytes = 0;
    for (size_t i = mapping->first_piece; i < mapping->end_piece; i++) {
        struct piece *piece = PIECE(pieces, i);
        size_t others = is_end ? --piece->mapping_count : piece->mapping_count++;
        bytes += others == 0 ? piece->filled_bytes : 0;
    }
    return bytes;
}

/* Returns its time. Of equal peaks it is the last, when a maker has handed its object on. */
static long double find_peak(struct state *state, GArray *pieces)
{
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(struct event));
    for (size_t i = 0; i < state->mappings->len; i++) {
        const struct mapping *mapping = MAPPING(state->mappings, i);
        struct event both[] = {{mapping->mapped_ns, false, mapping},
                               {mapping->unmapped_ns, true, mapping}};
        g_array_append_vals(events, both, G_N_ELEMENTS(both));
    }
    g_array_sort(events, by_time);
    long double total = 0;
    long double peak_ns = NAN;
    for (size_t i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        total += (event->is_end ? -1 : 1) * map_pieces(pieces, event->mapping, event->is_end);
        if (roundl(total) >= state->peak_bytes && !event->is_end) {
            state->peak_bytes = roundl(total);
            peak_ns = event->time_ns;
        }
    }
    return peak_ns;
}

static void free_holder(void *holder)
{
    g_free(((struct holder *)holder)->text);
    g_free(holder);
}

/* A piece goes to the oldest of the mappings that it had at the peak. */
static void find_holders(struct state *state, struct name_pool *names, GArray *pieces,
                         long double peak_ns)
{
    struct frame_cache cache = frame_cache_new(names);
    g_autoptr(GHashTable) by_text = g_hash_table_new(g_str_hash, g_str_equal);
    state->holders = g_ptr_array_new_with_free_func(free_holder);
    g_array_sort(state->mappings, by_start);
    for (size_t i = 0; i < state->mappings->len; i++) {
        const struct mapping *mapping = MAPPING(state->mappings, i);
        if (!mapping->stack || mapping->mapped_ns > peak_ns || mapping->unmapped_ns < peak_ns) {
            continue;
        }
        g_autofree char *text = call_sites_text(&cache, mapping->stack);
        struct holder *holder = g_hash_table_lookup(by_text, text);
        if (!holder) {
            holder = g_new(struct holder, 1);
            *holder = (struct holder){g_steal_pointer(&text), mapping->process->program, 0,
                                      call_sites_function(&cache, mapping->stack)};
            g_hash_table_insert(by_text, holder->text, holder);
            g_ptr_array_add(state->holders, holder);
        }
        holder->bytes += map_pieces(pieces, mapping, false);
    }
    frame_cache_clear(&cache);
    g_ptr_array_sort(state->holders, by_bytes_held);
}

static const struct holder *holder_at(const struct state *state, size_t i, long double least_share)
{
    const struct holder *holder = i < state->holders->len ? state->holders->pdata[i] : NULL;
    return holder && holder->bytes >= (i > 0) * least_share * state->peak_bytes ? holder : NULL;
}

static char *describe_total(const struct state *state)
{
    g_autofree char *sharers =
        g_strdup_printf(", counted once across %s processes", COUNT(state->process_count));
    return g_strdup_printf("%s%s%s", state->is_lower_bound ? "at least " : "",
                           BYTES(state->peak_bytes), state->process_count > 1 ? sharers : "");
}

static void find(struct summary *summary, void *data)
{
    struct state *state = data;
    if (!state->mappings) {
        return;
    }
    g_autoptr(GArray) pieces = cut_into_pieces(state->mappings);
    g_array_sort(state->mappings, by_size);
    for (size_t i = 0; i < state->mappings->len; i++) {
        fill_pieces(pieces, MAPPING(state->mappings, i));
    }
    long double peak_ns = find_peak(state, pieces);
    if (state->peak_bytes < MIN_SHOWN_BYTES) {
        return;
    }
    find_holders(state, &summary->set->names, pieces, peak_ns);
    if (state->peak_bytes <
        fmaxl(MIN_FINDING_BYTES, MIN_FINDING_SHARE_OF_RSS * state->greatest_rss_bytes)) {
        return;
    }
    g_autofree char *total = describe_total(state);
    const struct holder *holder = holder_at(state, 0, 0);
    const struct name *line =
        holder && holder->bytes >= state->peak_bytes / 2 ? holder->line : NULL;
    struct finding *finding =
        finding_add(summary, FINDING_NOTE, "shared_memory", "Shared memory reached %s%s%s", total,
                    line ? ", most of it mapped by " : "", line ? line->text : "");
    finding->line = line;
    finding->advice =
        "Let go of each piece once it is used. It counts against /dev/shm and a memory limit.";
    finding->weight = finding_memory_weight(state->peak_bytes, state->greatest_rss_bytes);
    for (size_t i = 0;
         i < HOLDERS_IN_A_FINDING && (holder = holder_at(state, i, MIN_FINDING_HOLDER_SHARE));
         i++) {
        finding_evidence(finding, "about %s mapped by %s", BYTES(holder->bytes), holder->text);
    }
}

static void print(struct summary *summary, void *data, struct screen *screen)
{
    const struct state *state = data;
    if (!state->holders) {
        return;
    }
    g_autofree char *total = describe_total(state);
    screen_heading(screen, "Shared memory");
    screen_line(screen, STYLE_PLAIN, "peak %s", total);
    if (state->sum_of_rows_bytes > NOTABLE_EXCESS * state->peak_bytes) {
        screen_line(screen, STYLE_FAINT,
                    "  RSS and mmap_stacks count a page for each mapping of it, which makes %s",
                    BYTES(state->sum_of_rows_bytes));
    }
    struct grid *grid = grid_new("at peak,share,<program,<mapped by");
    const struct holder *holder;
    for (size_t i = 0; i < summary->limit && (holder = holder_at(state, i, MIN_HOLDER_SHARE));
         i++) {
        grid_cell(grid, STYLE_STRONG, "%s", BYTES(holder->bytes));
        grid_text(grid, SHARE(holder->bytes, state->peak_bytes));
        grid_text(grid, summary->set->count > 1 ? holder->program : "");
        grid_cell_abridged_by(grid, call_sites_abridged, holder->text);
    }
    screen->grid_end = screen->text->len;
    grid_print(grid, screen);
}

static struct summary_section shared_memory = {
    .order = 32,
    .state_bytes = sizeof(struct state),
    .reads = (const char *const[]){"process", "shared_mappings", "mmap_stacks", NULL},
    .visit = visit,
    .find = find,
    .print = print,
    .release = release,
};
REGISTER(summary_section, shared_memory);
