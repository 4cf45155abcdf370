$(HOSTS)/example_collector/compress: private EXTRA_LIBS += -lz

hosts-example_collector: $(HOSTS)/example_collector/library.so

$(HOSTS)/example_collector/library.so: $(call objects_of,$(LIBRARY_SOURCES) \
		tests/hosts/example_collector/parts/deflate_collector.c)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(LIBRARY_LIBS) -Wl,-z,now,-z,nodelete
