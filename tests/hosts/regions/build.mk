# The NVTX headers come from scripts/packages/regions.pip, or else from the CUDA toolkit.
NVTX_HEADERS := $(firstword \
	$(wildcard $(PYTHON_TOOLS)/lib/python3*/site-packages/nvidia/*/include/nvtx3) \
	$(wildcard $(CUDA_HOME)/include/nvtx3))

$(HOSTS)/regions/%: private EXTRA_FLAGS += $(addprefix -isystem ,$(dir $(NVTX_HEADERS)))
$(HOSTS)/regions/gpu_steps: private EXTRA_LIBS += -lOpenCL
