# The same tests on other builds of the product, and many times over. Each build has a folder of its
# own under $(BUILD); the system tests stay the ordinary ones, and TEST_BUILD points them at it.

.PHONY: test-assertions test-sanitizers test-clang test-aarch64 test-soak

system_suites = $(foreach area,$(1),$(call suites_of,system,$(area)))
run_suites_on = TEST_BUILD=$(abspath $(1)) tests/support/run-suites

# Two tasks of this host share their thread-local storage, where assertions note the locks held.
CAN_ASSERT := FILTER='$(or $(FILTER),!(fibers/clone_with_shared_memory))'

# The library and the command as they are released, but with their assertions. Every build below has
# them too.
ASSERTING := $(BUILD)/assertions
# By default it leaves out the areas that the sanitizers run, and those that only read recordings.
READING_AREAS := check command debuginfo diff formats lines
ASSERTED_AREAS ?= $(filter-out install awkward $(READING_AREAS),$(call areas_of,system))

test-assertions: $(addprefix needs-system-,$(ASSERTED_AREAS))
	$(MAKE) BUILD=$(ASSERTING) ASSERTIONS=1 all
	ln -sfn $(abspath $(TESTS)) $(ASSERTING)/tests
	ln -sf $(abspath $(BUILD))/smooth $(ASSERTING)/
	@$(CAN_ASSERT) $(call run_suites_on,$(ASSERTING)) $(call system_suites,$(ASSERTED_AREAS))

# The unit tests and the command get AddressSanitizer and UBSan. The library stands where
# AddressSanitizer's allocator would, so it gets UBSan alone, in the form that needs no run time.
SANITIZED_AREAS ?= awkward check
ASAN := $(BUILD)/asan
UBSAN := $(BUILD)/ubsan
SANITIZED_UNITS := $(patsubst $(BUILD)/%,$(ASAN)/%,$(call suites_of_kind,unit))

test-sanitizers: private SHELL := bash
test-sanitizers: $(call needs_of_kind,unit) $(addprefix needs-system-,$(SANITIZED_AREAS))
	$(MAKE) BUILD=$(ASAN) ASSERTIONS=1 \
		CFLAGS='-Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all' \
		$(ASAN)/perfshim $(SANITIZED_UNITS)
	$(MAKE) BUILD=$(UBSAN) ASSERTIONS=1 \
		CFLAGS='-O1 -g1 -fsanitize=undefined -fsanitize-undefined-trap-on-error' \
		$(UBSAN)/libperfshim.so
	cp $(ASAN)/perfshim $(UBSAN)/
	ln -sfn $(abspath $(TESTS)) $(UBSAN)/tests
	@ASAN_OPTIONS=detect_leaks=0 $(CAN_ASSERT) $(call run_suites_on,$(UBSAN)) $(SANITIZED_UNITS) \
		$(filter-out %.py,$(call system_suites,$(SANITIZED_AREAS))) \
		2> >(grep -v "fully support makecontext" >&2)

test-clang:
	$(MAKE) BUILD=$(BUILD)/clang CC=clang CXX=clang++ WERROR=1 ASSERTIONS=1 $(CAN_ASSERT) test

# The library and the hosts are built for aarch64, and run under qemu-user. The tests that
# compare this machine's own programs with Valgrind are left out. Those of signal handlers run once
# more by single steps, since qemu otherwise delivers a signal only between blocks of instructions.
AARCH64 := $(BUILD)/aarch64
ARM64_ROOT := $(abspath $(AARCH64))/root
UNDER_QEMU = TEST_EMULATOR=qemu-aarch64 QEMU_LD_PREFIX=$(ARM64_ROOT) $(call run_suites_on,$(AARCH64))

$(ARM64_ROOT)/unpacked: tests/variants/unpack-arm64
	$< $(@D) && touch $@

test-aarch64: $(ARM64_ROOT)/unpacked $(addprefix needs-system-,heap hooks regions functions)
	@scripts/install-packages scripts/packages/slow/aarch64.txt
	$(MAKE) BUILD=$(AARCH64) CC=aarch64-linux-gnu-gcc CXX=aarch64-linux-gnu-g++ WERROR=1 \
		ASSERTIONS=1 CPPFLAGS='-isystem $(ARM64_ROOT)/usr/include/aarch64-linux-gnu' \
		LIBUNWIND=$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu/libunwind-generic.so \
		LDFLAGS=-L$(ARM64_ROOT)/usr/lib/aarch64-linux-gnu \
		$(AARCH64)/libperfshim.so hosts-heap_counts hosts-hooks hosts-functions \
		$(addprefix $(AARCH64)/tests/hosts/,heap/crowds regions/mishaps)
	cp $(BUILD)/perfshim $(AARCH64)/
	@FILTER='heap_counts/*' $(UNDER_QEMU) $(call system_suites,heap)
	@FILTER='!(*valgrind*|single_steps*)' $(UNDER_QEMU) $(call system_suites,hooks)
	@FILTER='!(native/*)' $(UNDER_QEMU) $(call system_suites,functions)
	@QEMU_SINGLESTEP=1 FILTER='*@(signal_handler|fast_timer)*' $(UNDER_QEMU) \
		$(call system_suites,heap hooks regions)

ROUNDS ?= 20
SOAK_TICKS ?= 1000000

# Without the time counters, and then with them at each rate.
test-soak: needs-system-awkward needs-system-life needs-system-hooks
	@$(call soak,)
	@$(call soak,TEST_TIME_HZ=100)
	@$(call soak,TEST_TIME_HZ=1000)

soak = $(1) $(RUN_SUITES) $(foreach round,$(shell seq $(ROUNDS)),$(TESTS)/system/awkward) && \
	$(1) KILLS=1000 FILTER='recovery/sigkill*' $(RUN_SUITES) $(TESTS)/system/life && \
	$(1) TICKS=$(SOAK_TICKS) FILTER='signals/*' $(RUN_SUITES) $(TESTS)/system/hooks
