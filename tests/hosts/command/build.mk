$(HOSTS)/command/ranks: private EXTRA_FLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I ompi-c))
$(HOSTS)/command/ranks: private EXTRA_LIBS += $(shell $(PKG_CONFIG) --libs ompi-c)
$(HOSTS)/command/static: private EXTRA_FLAGS += -static
$(HOSTS)/command/story: private EXTRA_FLAGS += -fno-optimize-sibling-calls
