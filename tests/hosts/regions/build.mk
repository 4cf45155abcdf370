# The NVTX headers come from scripts/packages/regions.pip, or else from the CUDA toolkit.
PYTHON_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/perfshim/python-tools
CUDA_HOME ?= /usr/local/cuda
NVTX_HEADERS := $(firstword \
	$(wildcard $(PYTHON_TOOLS)/lib/python3*/site-packages/nvidia/*/include/nvtx3) \
	$(wildcard $(CUDA_HOME)/include/nvtx3))

$(HOSTS)/regions/%: private EXTRA_FLAGS += $(addprefix -isystem ,$(dir $(NVTX_HEADERS)))
$(BUILD)/obj/tests/system/regions/%.o: EXTRA_FLAGS += -DPYTHON_TOOLS='"$(PYTHON_TOOLS)"'
$(HOSTS)/regions/gpu_steps: private EXTRA_LIBS += -lOpenCL
