/* Rank 1 has eight times the work. Each rank prints how long it waited. */
#include <mpi.h>
#include <stdio.h>

static double relax(double x, long steps)
{
    for (long i = 0; i < steps; i++) { /* the work, in either line */
        x = 1 / (x + 1.5);             /* the work */
    }
    return x;
}

int main(int argc, char **argv)
{
    int rank;
    double waited = 0;
    double sum = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int round = 0; round < 5; round++) {
        double x = relax(sum, rank == 1 ? 16000000 : 2000000);
        double start = MPI_Wtime();
        MPI_Allreduce(&x, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        waited += MPI_Wtime() - start;
    }
    printf("rank %d waited %f\n", rank, waited);
    return MPI_Finalize();
}
