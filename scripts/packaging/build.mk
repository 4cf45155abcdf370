# The portable build, for x86-64 with glibc 2.28 or later. docs/install.md is the guide.
PORTABLE := $(BUILD)/portable
TOOLCHAIN := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/perfshim/portable
PORTABLE_CUDA_HOME := $(if $(CUDA_FOUND),$(CUDA_HOME),$(TESTS_CUDA_HOME))

.PHONY: portable-toolchain portable-library
portable-toolchain:
	@scripts/packaging/install-toolchain $(if $(CUDA_FOUND),,--cuda)

# Before glibc 2.34, threads, dlopen and timers have libraries of their own.
portable-library: portable-toolchain
	$(MAKE) BUILD=$(PORTABLE) CC=$(TOOLCHAIN)/bin/x86_64-conda-linux-gnu-gcc \
		CPPFLAGS='-isystem $(TOOLCHAIN)/include' CUDA_HOME=$(PORTABLE_CUDA_HOME) \
		LIBUNWIND=$(TOOLCHAIN)/lib/libunwind-generic.so \
		LIBRARY_LIBS='$(LIBRARY_LIBS) -Wl,--as-needed -ldl -lpthread -lrt' \
		$(PORTABLE)/libperfshim.so

# The command is the native one, linked statically. The linker's list of inputs is for the notices.
STATIC_WRAPS := dlopen __libc_dlopen_mode setlocale debuginfod_obstacle
$(PORTABLE)/perfshim: $(call objects_of,$(COMMAND_SOURCES) scripts/packaging/static_command.c)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -static -o $@ $^ $(STATIC_WRAPS:%=-Wl,--wrap=%) \
		-Wl,--gc-sections,--trace,--start-group $(COMMAND_LIBS) \
		$(shell $(PKG_CONFIG) --static --libs $(COMMAND_PACKAGES) libdw) -Wl,--end-group >$@.inputs

DIST := $(BUILD)/dist
TREE_NAME := perfshim-$(VERSION)-linux-x86_64
TREE := $(abspath $(PORTABLE))/$(TREE_NAME)

# An installation that names no folder, for both packages. --version tells of the library's CUDA, so
# the command is built with the same.
.PHONY: portable-tree portable wheel pip-tree print-cuda-release
portable-tree: portable-library $(if $(CUDA_FOUND),all)
	rm -rf $(TREE)
	umask 022 && $(MAKE) CUDA_HOME=$(PORTABLE_CUDA_HOME) $(PORTABLE)/perfshim \
		install PREFIX= DESTDIR=$(TREE) PC_LIBDIR='$$$${pcfiledir}/..' \
		PC_INCLUDEDIR='$$$${pcfiledir}/../../include'
	strip -o $(TREE)/bin/perfshim $(PORTABLE)/perfshim
	strip --strip-debug -o $(TREE)/lib/libperfshim.so $(PORTABLE)/libperfshim.so
	scripts/packaging/collect-notices $(TREE)/share/doc/perfshim/notices $(TOOLCHAIN) \
		$(PORTABLE)/perfshim.inputs $(CHART_JS) /usr/include/CL/cl.h /usr/include/vulkan/vulkan_core.h

portable: portable-tree
	@mkdir -p $(DIST)
	tar -C $(PORTABLE) --owner=0 --group=0 --mode=go=rX --sort=name \
		-czf $(DIST)/$(TREE_NAME).tar.gz $(TREE_NAME)

wheel: portable-tree
	scripts/packaging/build-wheel $(TREE) $(abspath $(DIST))

# For hatch_build.py, under `pip install`.
pip-tree:
	rm -rf $(BUILD)/tree
	$(MAKE) install PREFIX= DESTDIR=$(abspath $(BUILD))/tree
	strip --strip-debug $(BUILD)/tree/bin/perfshim $(BUILD)/tree/lib/libperfshim.so

print-cuda-release:
	@echo $(CUDA_RELEASE)
