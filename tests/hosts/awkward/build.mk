$(HOSTS)/awkward/contracts: private EXTRA_LIBS += -lm
$(HOSTS)/awkward/loader: private EXTRA_LIBS += -Wl,-rpath,'$$ORIGIN'

# clang would bind the plugin's calls to its own malloc, past a preload that stands before it.
$(HOSTS)/awkward/wrapper_plugin.so: private EXTRA_FLAGS += -fsemantic-interposition
