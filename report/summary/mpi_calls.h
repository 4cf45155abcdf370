/* MPI's calls, by their names. */
#pragma once

#include "report/core/name_pool.h"

enum mpi_phase {
    MPI_PHASE_START_UP,
    MPI_PHASE_WORK,
    MPI_PHASE_SHUTDOWN,
};

/* The standard's name for a C or Fortran symbol, such as MPI_Allreduce for mpi_allreduce_f08_. NULL
 * if it is not MPI's. The result is interned, so equal names are equal pointers. */
const char *mpi_call_of_symbol(const char *symbol);

/* The same for the outermost such frame of a stack. */
const char *mpi_call_of_stack(const struct name *stack);

enum mpi_phase mpi_call_phase(const char *call);
