$(HOSTS)/compilers/cuda_jit $(HOSTS)/compilers/kernels.cubin: | test-toolkit
$(HOSTS)/compilers/cuda_jit: private EXTRA_FLAGS += -isystem $(CUDA_HOME)/include
# NVRTC opens its builtins by name, and only the older kind of run path reaches that far.
$(HOSTS)/compilers/cuda_jit: private EXTRA_LIBS += -L$(CUDA_HOME)/lib64 \
	-Wl,--disable-new-dtags,-rpath,$(CUDA_HOME)/lib64 -lnvrtc -lnvJitLink -l:libnvvm.so.4
$(HOSTS)/compilers/shaders: private EXTRA_LIBS += -lEGL -lGLESv2
$(HOSTS)/compilers/pipelines: private EXTRA_LIBS += -lvulkan

$(HOSTS)/compilers/awkward: $(HOSTS)/compilers/fake_plugin.so
$(HOSTS)/compilers/awkward: private EXTRA_LIBS += $(abspath $(HOSTS))/compilers/fake_plugin.so

# Compilers that perfshim knows by name, but cannot see into.
hosts-compilers: $(HOSTS)/compilers/cc1 $(HOSTS)/compilers/clang-99
$(HOSTS)/compilers/cc1 $(HOSTS)/compilers/clang-99: $(HOSTS)/compilers/probe
	cp $< $@

hosts-compilers: $(HOSTS)/compilers/kernels.cubin
$(HOSTS)/compilers/kernels.cubin: tests/hosts/compilers/kernels.cu
	@mkdir -p $(@D)
	$(CUDA_HOME)/bin/nvcc -cubin -arch=sm_90 -maxrregcount=32 -o $@ $<
