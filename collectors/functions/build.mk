# This file runs between a caller and its callee, while their vector registers hold arguments. On
# x86-64, clang's -mgeneral-regs-only refuses a header that so much as names long double.
NO_VECTORS = $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),-mno-sse -mno-mmx,-mgeneral-regs-only)
$(BUILD)/obj/collectors/functions/timed_call.o: EXTRA_FLAGS += $(NO_VECTORS) -fno-builtin \
	-fno-stack-protector
