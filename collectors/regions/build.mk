# Packing neighbouring cells into vectors takes more instructions here than it saves.
$(BUILD)/obj/collectors/regions/%.o: EXTRA_FLAGS += -fno-tree-slp-vectorize
