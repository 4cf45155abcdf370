$(HOSTS)/gpu/other_apis: $(HOSTS)/gpu/other_apis_plugin.so
$(HOSTS)/gpu/other_apis: private EXTRA_LIBS += -L$(@D) -l:other_apis_plugin.so -Wl,-rpath,'$$ORIGIN'
