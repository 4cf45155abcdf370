$(filter-out %/opened %.so,$(call hosts_of,opencl)): private EXTRA_LIBS += -lOpenCL
$(HOSTS)/opencl/bare_events_plugin.so: private EXTRA_LIBS += -lOpenCL
