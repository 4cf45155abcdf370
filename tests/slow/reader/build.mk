# The command's own sources again, with clang's sanitizers and libFuzzer in place of main.c.
FUZZ_FLAGS := -O1 -g -DASSERTIONS=1 \
	-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
FUZZ_SOURCES := $(wildcard tests/slow/reader/fuzz/*.c) \
	collectors/functions/glob.c collectors/functions/typed_names.c \
	$(filter-out %/main.c %/arena.c %.S,$(COMMAND_SOURCES))
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(FUZZ_SOURCES)) \
	$(call objects_of,$(filter %.S,$(COMMAND_SOURCES)))

$(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	clang $(BASE_FLAGS) $(COMMAND_INCLUDES) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c -o $@ $<

$(BUILD)/fuzz/reader: $(FUZZ_OBJECTS)
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(COMMAND_LIBS)

needs-slow-reader: $(BUILD)/fuzz/reader hosts-command hosts-opencl

-include $(wildcard $(FUZZ_OBJECTS:.o=.d))

# The ordinary build compiles the target too, so that it keeps up with the command and is linted.
$(BUILD)/obj/tests/slow/reader/%.o: EXTRA_FLAGS += $(COMMAND_INCLUDES)
test-programs: $(call objects_of,$(wildcard tests/slow/reader/fuzz/*.c))
