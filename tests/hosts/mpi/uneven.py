"""As uneven.c."""

import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
waited = 0.0
for _ in range(5):
    sum(range(4_000_000 if world.rank == 1 else 500_000))  # the work
    start = MPI.Wtime()
    world.Barrier()
    waited += MPI.Wtime() - start
sys.stdout.write(f"rank {world.rank} waited {waited:f}\n")
