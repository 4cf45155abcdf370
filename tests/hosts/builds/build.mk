$(HOSTS)/builds/generator: private EXTRA_FLAGS += -static
