# gcc would keep the walk's registers in a vector, and take it apart at each step.
$(BUILD)/obj/shim/unwind.o: EXTRA_FLAGS += -fno-tree-slp-vectorize
