/* shapes ENDING MS...: each rank sleeps for its MS, and then the ranks meet as ENDING says. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void collect(int ranks, int polls)
{
    for (int worker = 1; worker < ranks; worker++) {
        for (int has_come = !polls; !has_come; usleep(2000)) {
            MPI_Iprobe(worker, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        }
        MPI_Recv(NULL, 0, MPI_INT, worker, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *ending = argv[1];
    useconds_t us = (useconds_t)(1000 * strtol(argv[2 + rank], NULL, 10));
    usleep(us);
    if (strcmp(ending, "barrier") == 0) {
        MPI_Barrier(MPI_COMM_WORLD);
    } else if (strcmp(ending, "spinning") == 0) {
        MPI_Request request;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        for (int is_done = 0; !is_done;) {
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        }
    } else if (strcmp(ending, "traffic") == 0) {
        static char cells[1 << 22];
        for (int i = 0; i < 60; i++) {
            MPI_Bcast(cells, sizeof cells, MPI_CHAR, i % ranks, MPI_COMM_WORLD);
        }
    } else if (strcmp(ending, "killed") == 0) {
        (void)(us > 0 ? raise(SIGKILL) : MPI_Barrier(MPI_COMM_WORLD));
    } else if (strcmp(ending, "finalize") != 0 && rank == 0) {
        collect(ranks, strcmp(ending, "polling") == 0);
    } else if (strcmp(ending, "finalize") != 0) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
