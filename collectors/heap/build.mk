# gcc would join two neighbouring additions into nine vector instructions.
$(BUILD)/obj/collectors/heap/%.o: EXTRA_FLAGS += -fno-tree-vectorize -fno-tree-slp-vectorize
