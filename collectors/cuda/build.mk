# cupti/ needs the headers of CUDA 12.6 or later, and nothing else of the toolkit: its libraries are
# loaded when a program uses CUDA. Without them, cuda_absent.c takes its place.
#
# On a machine with no toolkit, the one that scripts/test has installed is used.
TESTS_CUDA_HOME := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/perfshim/cuda/nvidia/cu13
CUDA_HOME ?= $(firstword $(wildcard /usr/local/cuda $(TESTS_CUDA_HOME)) /usr/local/cuda)
CUDA_HEADER_FOLDERS := $(wildcard $(CUDA_HOME)/include $(CUDA_HOME)/extras/CUPTI/include)
CUDA_FOUND := $(wildcard $(addsuffix /cupti_pmsampling.h,$(CUDA_HEADER_FOLDERS)))
CUDA_FLAGS := $(addprefix -isystem ,$(CUDA_HEADER_FOLDERS) collectors/cuda/cupti/stand_in)

ifeq ($(CUDA_FOUND),)
LIBRARY_SOURCES := $(filter-out collectors/cuda/cupti/%,$(LIBRARY_SOURCES))

.PHONY: cuda-notice
all: cuda-notice
cuda-notice:
	@echo "No CUDA toolkit (12.6 or later) in $(CUDA_HOME): building without CUDA. Set CUDA_HOME to add it."
else
LIBRARY_SOURCES := $(filter-out collectors/cuda/cuda_absent.c,$(LIBRARY_SOURCES))
$(BUILD)/obj/collectors/cuda/cupti/%.o: EXTRA_FLAGS += $(CUDA_FLAGS)
endif
