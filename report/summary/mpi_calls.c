#include "report/summary/mpi_calls.h"

#include <glib.h>
#include <string.h>

/* A Fortran symbol ends in an underscore, which tells it from a program's own mpi_helper. */
const char *mpi_call_of_symbol(const char *symbol)
{
    symbol += symbol[0] == 'P' || symbol[0] == 'p';
    if (g_ascii_strncasecmp(symbol, "mpi_", 4) != 0 &&
        g_ascii_strncasecmp(symbol, "mpix_", 5) != 0) {
        return NULL;
    }
    g_autofree char *name = g_strndup(symbol, strcspn(symbol, " ("));
    char *verb = strchr(name, '_') + 1;
    if (name[0] == 'M' ? !g_ascii_isupper(*verb) : !*verb || !g_str_has_suffix(name, "_")) {
        return NULL;
    }
    char *end = strstr(verb, "_f08");
    end = end ? end : verb + strlen(verb);
    while (end > verb && end[-1] == '_') {
        end--;
    }
    *end = '\0';
    for (char *letter = name; *letter; letter++) {
        *letter = letter <= verb ? g_ascii_toupper(*letter) : g_ascii_tolower(*letter);
    }
    return g_intern_string(name);
}

const char *mpi_call_of_stack(const struct name *stack)
{
    const char *outermost = NULL;
    for (; stack; stack = stack->parent) {
        /* Fortran's calls all lead to C's, and a program may have a routine mpi_setup. */
        bool is_c = stack->text[0] == 'M' || stack->text[0] == 'P';
        const char *call = is_c ? mpi_call_of_symbol(stack->text) : NULL;
        /* Open MPI's MPI_Finalize jumps to this, and so leaves no frame. */
        if (g_str_has_prefix(stack->text, "ompi_mpi_finalize")) {
            call = g_intern_static_string("MPI_Finalize");
        }
        outermost = call ? call : outermost;
    }
    return outermost;
}

enum mpi_phase mpi_call_phase(const char *call)
{
    static const char *const starts[] = {"MPI_Init", "MPI_Init_thread", "MPI_Session_init", NULL};
    static const char *const ends[] = {"MPI_Finalize", "MPI_Session_finalize", "MPI_Abort", NULL};
    return g_strv_contains(starts, call) ? MPI_PHASE_START_UP
           : g_strv_contains(ends, call) ? MPI_PHASE_SHUTDOWN
                                         : MPI_PHASE_WORK;
}
