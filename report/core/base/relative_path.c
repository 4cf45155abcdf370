#include "report/core/base/relative_path.h"

#include <string.h>

/* A path being built, with no slash at its end: the root is empty. */
struct clean_path {
    char *text;
    size_t length;
    size_t floor; /* of the ".." steps with which a relative path starts */
    bool is_absolute;
};

static bool is_absolute(const char *path)
{
    return path && path[0] == '/';
}

static bool add_step(struct clean_path *path, const char *step, size_t length)
{
    bool goes_up = length == 2 && memcmp(step, "..", 2) == 0;
    if (goes_up && (path->length > path->floor || path->is_absolute)) {
        const char *slash = memrchr(path->text, '/', path->length);
        path->length = slash ? (size_t)(slash - path->text) : 0;
        return true;
    }
    if (path->length + length + sizeof "/" > PATH_MAX) {
        return false;
    }
    if (path->is_absolute || path->length > 0) {
        path->text[path->length++] = '/';
    }
    memcpy(path->text + path->length, step, length);
    path->length += length;
    path->floor = goes_up ? path->length : path->floor;
    return true;
}

/* Moves past slashes and "." steps. Returns the length of the step that follows, 0 at the end. */
static size_t next_step(const char **rest)
{
    while (**rest == '/' || (**rest == '.' && ((*rest)[1] == '/' || (*rest)[1] == '\0'))) {
        ++*rest;
    }
    return strcspn(*rest, "/");
}

static bool add_steps(struct clean_path *path, const char *steps)
{
    for (size_t length; (length = next_step(&steps)) > 0; steps += length) {
        if (!add_step(path, steps, length)) {
            return false;
        }
    }
    return true;
}

/* What follows `folder` in `path`, or NULL if it is not inside. */
static const char *below(const char *path, const char *folder)
{
    if (next_step(&folder) == 0) {
        return NULL;
    }
    for (size_t length; (length = next_step(&folder)) > 0; folder += length, path += length) {
        if (next_step(&path) != length || memcmp(path, folder, length) != 0) {
            return NULL;
        }
    }
    next_step(&path);
    return path;
}

bool relative_path(const char *path, const char *working_folder, const char *start_folder,
                   char result[PATH_MAX])
{
    bool is_joined = !is_absolute(path) && is_absolute(working_folder);
    struct clean_path clean = {result, .is_absolute = is_joined || is_absolute(path)};
    if (!*path || (is_joined && !add_steps(&clean, working_folder)) || !add_steps(&clean, path)) {
        *(char *)mempcpy(result, path, strnlen(path, PATH_MAX - 1)) = '\0';
        return false;
    }
    result[clean.length] = '\0';
    const char *inside =
        clean.is_absolute && is_absolute(start_folder) ? below(result, start_folder) : NULL;
    if (inside) {
        memmove(result, inside, strlen(inside) + 1);
    }
    if (!result[0]) {
        strcpy(result, clean.is_absolute && !inside ? "/" : ".");
    }
    return true;
}
