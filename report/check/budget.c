#include "report/check/budget.h"

#include "report/check/limit.h"
#include "report/command/command.h"

#include <errno.h>
#include <stdio.h>

#define BUDGET_MAX_BYTES (1 << 20)
#define MOST_COMPLAINTS 10
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The text, or NULL after a message. Reading stops at the cap, since the path may be a device. */
static char *read_text(const char *path)
{
    FILE *file = fopen(path, "re");
    g_autofree char *bytes = g_malloc0(BUDGET_MAX_BYTES + 2);
    size_t length = file ? fread(bytes, 1, BUDGET_MAX_BYTES + 1, file) : 0;
    int error = !file || ferror(file) ? errno : 0;
    if (file) {
        (void)fclose(file);
    }
    if (error) {
        command_warn("cannot read %s: %s", path, g_strerror(error));
    } else if (length > BUDGET_MAX_BYTES) {
        command_warn("%s is larger than the 1 MiB that a budget may have", path);
    } else if (strlen(bytes) < length) {
        command_warn("%s is not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
    } else {
        return g_steal_pointer(&bytes);
    }
    return NULL;
}

/* A # inside a word belongs to it, as in a lambda's name: {lambda()#1}. */
static char *without_comment(char *line)
{
    for (char *mark = strchr(line, '#'); mark; mark = strchr(mark + 1, '#')) {
        if (mark == line || g_ascii_isspace(mark[-1]) || g_ascii_isspace(mark[1])) {
            *mark = '\0';
            break;
        }
    }
    return g_strstrip(line);
}

static bool is_blank(const char *line)
{
    return g_utf8_validate(line, -1, NULL) && g_regex_match_simple("^[\\s\\p{Z}]*$", line, 0, 0);
}

bool budget_read(const char *path, GPtrArray *limits)
{
    g_autofree char *text = read_text(path);
    if (!text) {
        return false;
    }
    size_t skipped = g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    g_autoptr(GString) lines_text = g_string_new(text + skipped);
    g_string_replace(lines_text, "\r\n", "\n", 0);
    g_auto(GStrv) lines = g_strsplit_set(lines_text->str, "\r\n", -1);
    size_t limits_before = limits->len;
    size_t complaints = 0;
    for (size_t i = 0; lines[i] && complaints < MOST_COMPLAINTS; i++) {
        const char *line = without_comment(lines[i]);
        g_autofree char *problem = NULL;
        struct limit *limit = is_blank(line) ? NULL : limit_parse(line, &problem);
        if (limit) {
            limit->origin = g_strdup_printf("%s, line %zu", path, i + 1);
            g_ptr_array_add(limits, limit);
        } else if (problem) {
            command_warn("%s, line %zu: %s", path, i + 1, problem);
            complaints++;
        }
    }
    if (complaints == 0 && limits->len == limits_before) {
        command_warn("%s holds no limits", path);
        return false;
    }
    return complaints == 0;
}
