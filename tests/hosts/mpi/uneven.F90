! As uneven.c, through mpif.h, or the module that MODULE names.
program uneven
#ifdef MODULE
  use MODULE
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: rank, error, round, i
  double precision :: x = 0, waited = 0, start
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do round = 1, 5
    do i = 1, merge(16000000, 2000000, rank == 1) ! the work, in either line
      x = 1 / (x + 1.5d0) ! the work
    end do
    start = MPI_Wtime()
    call MPI_Allreduce(MPI_IN_PLACE, x, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    waited = waited + MPI_Wtime() - start
  end do
  print '(a, i0, a, f10.6)', 'rank ', rank, ' waited ', waited
  call MPI_Finalize(error)
end program
