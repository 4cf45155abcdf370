COUNTING_LAYER := $(TESTS)/slow/vulkan_layer

.PHONY: packages-vulkan
needs-slow-vulkan: packages-vulkan $(COUNTING_LAYER)/counting.so $(COUNTING_LAYER)/counting.json
packages-vulkan:
	@scripts/install-packages scripts/packages/slow/vulkan.txt

# The loader closes a layer with each instance, and the totals are for the whole process.
$(COUNTING_LAYER)/counting.so: tests/slow/vulkan/layer/counting.c | packages-vulkan
	@mkdir -p $(@D)
	$(BUILD_C_HOST) -fPIC -shared -Wl,-z,nodelete -o $@ $<

$(COUNTING_LAYER)/counting.json: tests/slow/vulkan/layer/counting.json
	install -D -m 644 $< $@
