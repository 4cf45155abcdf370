#include "report/core/name_pool.h"

#include "report/core/base/assertion.h"
#include "report/core/base/hash.h"

#define ESCAPE_LENGTH 4
#define STEPS_AHEAD 4

struct text_key {
    const char *bytes;
    size_t length;
};

/* The length of the valid UTF-8 character at `bytes`, or 0. */
static size_t character_length(const unsigned char *bytes, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80) {
        return bytes[0] != 0;
    }
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > available) {
        return 0;
    }
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

/* Returns the escaped length. With no destination, it only measures. */
static size_t escape_invalid(const char *source, size_t length, char *destination)
{
    static const char digits[] = "0123456789abcdef";
    const unsigned char *bytes = (const unsigned char *)source;
    size_t written = 0;
    for (size_t i = 0; i < length;) {
        size_t valid = character_length(bytes + i, length - i);
        if (destination && valid) {
            memcpy(destination + written, bytes + i, valid);
        } else if (destination) {
            char escape[ESCAPE_LENGTH] = {'\\', 'x', digits[bytes[i] >> 4], digits[bytes[i] & 15]};
            memcpy(destination + written, escape, sizeof escape);
        }
        written += valid ? valid : ESCAPE_LENGTH;
        i += valid ? valid : 1;
    }
    return written;
}

static bool text_matches(const void *item, const void *key)
{
    const struct name *name = item;
    const struct text_key *text = key;
    return !name->parent && name->length == text->length &&
           memcmp(name->text, text->bytes, text->length) == 0;
}

static struct name *add_unindexed(struct name_pool *pool, const struct name *contents)
{
    uint32_t number = pool->count + 1;
    if (number > INT32_MAX) {
        pool->arena.failed = true;
        return NULL;
    }
    int block = 31 - __builtin_clz(number);
    if (!pool->blocks[block]) {
        pool->blocks[block] = arena_take(&pool->arena, number * sizeof *contents);
    }
    if (!pool->blocks[block]) {
        return NULL;
    }
    struct name *name = &pool->blocks[block][number - (1U << block)];
    *name = *contents;
    name->number = ++pool->count;
    name->first_successor = 0;
    return name;
}

static struct name *add_name(struct name_pool *pool, uint64_t hash, const struct name *contents)
{
    struct name *name = add_unindexed(pool, contents);
    return name && hash_index_add(&pool->index, &pool->arena, hash, name) ? name : NULL;
}

static uint8_t marks_of(const char *text)
{
    return (uint8_t)((strchr(text, '"') ? NAME_HAS_QUOTE : 0) |
                     (strpbrk(text, ",\r\n") ? NAME_HAS_COMMA_OR_LINE_END : 0) |
                     (strchr(text, ';') ? NAME_HAS_SEMICOLON : 0));
}

static bool is_plain_ascii(const char *bytes, size_t length)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;
    uint64_t bad_bits = 0;
    for (; length >= sizeof bad_bits; length -= sizeof bad_bits, bytes += sizeof bad_bits) {
        uint64_t word;
        memcpy(&word, bytes, sizeof word);
        bad_bits |= word | (word - ones); /* a byte's top bit, or a borrow from a NUL */
    }
    return (bad_bits & ones << 7) == 0 && escape_invalid(bytes, length, NULL) == length;
}

static struct name *intern_text(struct name_pool *pool, const char *bytes, size_t length)
{
    struct text_key key = {bytes, length};
    if (!is_plain_ascii(bytes, length)) {
        key.length = escape_invalid(bytes, length, NULL);
    }
    if (key.length != length) {
        char *escaped = arena_take(&pool->arena, key.length);
        if (!escaped) {
            return NULL;
        }
        escape_invalid(bytes, length, escaped);
        key.bytes = escaped;
    }

    uint64_t hash = hash_bytes(0, key.bytes, key.length);
    struct name *name = hash_index_find(&pool->index, hash, text_matches, &key);
    if (name) {
        return name;
    }
    struct name contents = {
        .text = arena_copy(&pool->arena, key.bytes, key.length),
        .length = (uint32_t)key.length,
        .depth = 1,
    };
    name = contents.text ? add_name(pool, hash, &contents) : NULL;
    if (name) {
        name->label = name;
        name->marks = marks_of(name->text);
    }
    return name;
}

const struct name *name_pool_text(struct name_pool *pool, const char *bytes, size_t length)
{
    return intern_text(pool, bytes, length);
}

const struct name *name_pool_string(struct name_pool *pool, const char *string)
{
    return intern_text(pool, string, strlen(string));
}

static const struct name *adopt_text(struct name_pool *pool, const struct name *text)
{
    return text ? intern_text(pool, text->text, text->length) : NULL;
}

static bool file_matches(const void *item, const void *key)
{
    const struct name *name = item;
    const struct name *wanted = key;
    return !name->parent && name->text == wanted->text && name->place &&
           name->place->file == wanted->place->file;
}

static struct frame_place adopt_place(struct name_pool *pool, const struct frame_place *place)
{
    struct frame_place adopted = *place;
    adopted.function = adopt_text(pool, place->function);
    adopted.file = adopt_text(pool, place->file);
    adopted.module = adopt_text(pool, place->module);
    return adopted;
}

/* The label with the text of `first` that belongs to another file. */
static const struct name *namesake(struct name_pool *pool, const struct name *first,
                                   const struct frame_place *place)
{
    struct frame_place adopted = adopt_place(pool, place);
    struct name contents = *first;
    contents.place = &adopted;
    uint64_t hash = hash_word(hash_word(1, (uintptr_t)first), (uintptr_t)adopted.file);
    struct name *label = hash_index_find(&pool->index, hash, file_matches, &contents);
    if (!label && (contents.place = arena_copy(&pool->arena, &adopted, sizeof adopted)) &&
        (label = add_name(pool, hash, &contents))) {
        label->label = label;
    }
    return label;
}

static bool are_in_different_files(const struct frame_place *one, const struct frame_place *other)
{
    return one->line > 0 && one->file && other->file && one->file != other->file &&
           strcmp(one->file->text, other->file->text) != 0;
}

const struct name *name_pool_frame(struct name_pool *pool, const char *text,
                                   const struct frame_place *place)
{
    struct name *label = intern_text(pool, text, strlen(text));
    if (label && place && !label->place) {
        struct frame_place adopted = adopt_place(pool, place);
        label->place = arena_copy(&pool->arena, &adopted, sizeof adopted);
    } else if (label && place && are_in_different_files(place, label->place)) {
        return namesake(pool, label, place);
    }
    return label;
}

static bool step_matches(const void *item, const void *key)
{
    const struct name *name = item;
    const struct name *step = key;
    return name->parent == step->parent && name->label == step->label;
}

const struct name *name_pool_step(struct name_pool *pool, const struct name *parent,
                                  const struct name *label)
{
    if (!parent || !label) {
        return label;
    }
    ASSERT(!label->parent);
    size_t length = (size_t)parent->length + 1 + label->length;
    if (parent->depth >= PATH_MAX_DEPTH || length > PATH_MAX_LENGTH) {
        return parent;
    }
    struct name step = {
        .text = label->text,
        .parent = parent,
        .label = label,
        .length = (uint32_t)length,
        .depth = (uint16_t)(parent->depth + 1),
        .marks = parent->marks | label->marks,
    };
    if (name_pool_holds(pool, parent)) {
        if (parent->first_successor == 0) {
            const struct name *added = add_unindexed(pool, &step);
            ((struct name *)parent)->first_successor = added ? added->number : 0;
            return added;
        }
        const struct name *first = name_pool_at(pool, parent->first_successor);
        if (first->label == label) {
            return first;
        }
    }
    uint64_t hash = hash_word(hash_word(0, (uintptr_t)parent), (uintptr_t)label);
    const struct name *found = hash_index_find(&pool->index, hash, step_matches, &step);
    return found ? found : add_name(pool, hash, &step);
}

const struct name *name_pool_join(struct name_pool *pool, const struct name *parent,
                                  const struct name *path)
{
    const struct name *labels[PATH_MAX_DEPTH];
    size_t count = 0;
    for (; path; path = path->parent) {
        ASSERT(count < PATH_MAX_DEPTH);
        labels[count++] = path->label;
    }
    while (count > 0) {
        const struct name *label = labels[--count];
        parent = name_pool_step(pool, parent, name_pool_frame(pool, label->text, label->place));
    }
    return parent;
}

static bool make_room_to_render(struct name_pool *pool, const struct name *name)
{
    if (!pool->rendered_steps) {
        pool->rendered_steps = arena_take(&pool->arena, PATH_MAX_DEPTH * sizeof(struct name *));
    }
    if (name->length >= pool->rendered_capacity) {
        pool->rendered = arena_take(&pool->arena, 2 * (size_t)name->length);
        pool->rendered_capacity = pool->rendered ? 2 * (size_t)name->length : 0;
        pool->rendered_depth = 0;
    }
    return pool->rendered_steps && pool->rendered;
}

const char *name_pool_render(struct name_pool *pool, const struct name *name)
{
    if (!name->parent) {
        return name->text;
    }
    if (!make_room_to_render(pool, name)) {
        return "";
    }
    size_t known_depth = pool->rendered_depth;
    pool->rendered_depth = name->depth;
    char terminator = '\0';
    for (; name; name = name->parent) {
        ASSERT(name->label->length <= name->length && name->length < pool->rendered_capacity);
        char *end = pool->rendered + name->length;
        *end = terminator;
        terminator = ';';
        if (name->depth <= known_depth && pool->rendered_steps[name->depth - 1] == name) {
            break;
        }
        pool->rendered_steps[name->depth - 1] = name;
        /* A path's steps were mostly made one after another, so its next few lie just below. */
        __builtin_prefetch((const void *)((uintptr_t)name - STEPS_AHEAD * sizeof *name));
        /* Another pool's names may be gone by the next call, and their addresses used again. */
        if (!name_pool_holds(pool, name)) {
            pool->rendered_depth = 0;
        }
        char *start = memcpy(end - name->label->length, name->text, name->label->length);
        while ((name->label->marks & NAME_HAS_SEMICOLON) &&
               (start = memchr(start, ';', (size_t)(end - start)))) {
            *start = ':';
        }
    }
    return pool->rendered;
}

int name_compare(const struct name *left, const struct name *right)
{
    int by_depth = (left->depth > right->depth) - (left->depth < right->depth);
    while (left->depth > right->depth) {
        left = left->parent;
    }
    while (right->depth > left->depth) {
        right = right->parent;
    }
    if (left == right) {
        return by_depth;
    }
    while (left->parent != right->parent) {
        left = left->parent;
        right = right->parent;
    }
    return strcmp(left->text, right->text);
}

void name_pool_release(struct name_pool *pool)
{
    arena_release(&pool->arena);
    *pool = (struct name_pool){0};
}
