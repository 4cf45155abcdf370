$(HOSTS)/awkward/loader: private EXTRA_LIBS += -Wl,-rpath,'$$ORIGIN'
