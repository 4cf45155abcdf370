/* An MPI job in which rank 2 holds eight times the memory of the others and computes while they
 * wait for it. */
#include <mpi.h>
#include <perfshim.h>
#include <stdlib.h>
#include <unistd.h>

#define STRAGGLER 2

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    void *cells = malloc((size_t)(rank == STRAGGLER ? 64 : 8) << 20);
    perfshim_begin("compute");
    if (rank == STRAGGLER) {
        usleep(500000);
    }
    perfshim_end();
    perfshim_begin("barrier");
    MPI_Barrier(MPI_COMM_WORLD);
    perfshim_end();
    free(cells);
    MPI_Finalize();
    return 0;
}
