$(HOSTS)/python/stranger: private EXTRA_FLAGS += -rdynamic
