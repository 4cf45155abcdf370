# `make test-gpu` needs a GPU, nvcc and python3, and installs nothing. Where the library's own build
# packages are missing, LIBRARY names one that was built elsewhere. The programs are also built by
# `make test`, so that they keep compiling.
LIBRARY := $(BUILD)/libperfshim.so
NVCC ?= $(CUDA_HOME)/bin/nvcc
GPU := $(TESTS)/gpu
GPU_PROGRAMS := $(addprefix $(GPU)/,runtime_static runtime_shared driver_api bare_cupti.so)
CUDA_LIBRARY_FOLDERS := $(wildcard $(CUDA_HOME)/lib64 $(CUDA_HOME)/extras/CUPTI/lib64)
CUDA_LINK_FLAGS := $(foreach folder,$(CUDA_LIBRARY_FOLDERS),-L$(folder) -Xlinker -rpath=$(folder))

$(GPU)/runtime.o: tests/gpu/programs/runtime.cu
	@mkdir -p $(@D)
	$(NVCC) -O2 -arch=all-major -c -o $@ $<

$(GPU)/runtime_static $(GPU)/runtime_shared: $(GPU)/runtime_%: $(GPU)/runtime.o
	$(CXX) -o $@ $< $(CUDA_LINK_FLAGS) -lcudart$(if $(filter static,$*),_static) -pthread \
		-ldl -lrt

$(GPU)/driver_api: tests/gpu/programs/driver_api.c
	@mkdir -p $(@D)
	$(BUILD_C_HOST) $(CUDA_FLAGS) -o $@ $< -ldl

$(GPU)/bare_cupti.so: tests/gpu/programs/bare_cupti.c
	@mkdir -p $(@D)
	$(BUILD_C_HOST) $(CUDA_FLAGS) -fPIC -shared -o $@ $< $(CUDA_LINK_FLAGS) -lcupti

.PHONY: test-gpu gpu-programs
gpu-programs: $(GPU_PROGRAMS)

ifneq ($(CUDA_FOUND),)
test-programs: gpu-programs

test-gpu: $(LIBRARY) gpu-programs
	@TEST_BUILD=$(abspath $(BUILD)) TEST_LIBRARY=$(abspath $(LIBRARY)) \
		python3 -B tests/gpu/run.py $(FILTER)
else
test-gpu:
	@echo "No CUDA toolkit in $(CUDA_HOME), so nothing was tested." && false
endif
