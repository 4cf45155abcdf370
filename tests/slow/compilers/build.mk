.PHONY: packages-compilers
needs-slow-compilers: packages-compilers $(BUILD)/fuzz/binaries
packages-compilers:
	@scripts/install-packages scripts/packages/slow/compilers.txt

$(TESTS)/slow/compilers: $(BUILD)/obj/tests/system/collectors/compilers/checks.o

$(BUILD)/fuzz/binaries: tests/slow/compilers/fuzz/target.c report/core/base/arena.c \
		report/core/base/typed_text.c collectors/compilers/binaries/elf_image.c \
		collectors/vulkan/spirv.c \
		$(wildcard collectors/compilers/binaries/binary_*.c) | packages-compilers
	@mkdir -p $(@D)
	clang $(BASE_FLAGS) -O1 -g -DASSERTIONS=1 -fsanitize=fuzzer,address,undefined \
		-fno-sanitize-recover=all -o $@ $^
