# tests/slow/mpi builds these again, with the compilers of each MPI.
$(HOSTS)/mpi/shapes $(HOSTS)/mpi/uneven: private EXTRA_FLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I ompi-c))
$(HOSTS)/mpi/shapes $(HOSTS)/mpi/uneven: private EXTRA_LIBS += $(shell $(PKG_CONFIG) --libs ompi-c)
# This gives the linter their compile commands.
test-programs: hosts-mpi
