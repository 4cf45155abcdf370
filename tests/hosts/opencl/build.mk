$(filter-out %/opened %.so,$(call hosts_of,opencl)): private EXTRA_LIBS += -lOpenCL
