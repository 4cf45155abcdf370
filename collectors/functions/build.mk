# This file runs between a caller and its callee, while their vector registers hold arguments.
$(BUILD)/obj/collectors/functions/timed_call.o: EXTRA_FLAGS += -mgeneral-regs-only -fno-builtin \
	-fno-stack-protector
