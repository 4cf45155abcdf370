.PHONY: packages-mpi
needs-slow-mpi: packages-mpi
packages-mpi:
	@scripts/install-packages scripts/packages/slow/mpi.txt
