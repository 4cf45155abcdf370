# `work` is linked with the loader, and `work_volk` is the same program with volk, which opens it.
VULKAN_HOSTS := $(HOSTS)/vulkan/work $(HOSTS)/vulkan/work_volk
hosts-vulkan: $(VULKAN_HOSTS)
$(VULKAN_HOSTS): $(HOSTS)/vulkan/spin.h $(HOSTS)/vulkan/spin_by_id.h
$(VULKAN_HOSTS): private EXTRA_FLAGS += -I$(HOSTS)/vulkan -Wno-missing-field-initializers
$(HOSTS)/vulkan/work: private EXTRA_LIBS += -lvulkan

$(HOSTS)/vulkan/work_volk: tests/hosts/vulkan/work.c
	$(BUILD_C_HOST) -DWITH_VOLK -rdynamic -o $@ $< -ldl

# The size is a WorkgroupSize constant in the first, and a LocalSizeId in the second.
$(HOSTS)/vulkan/spin.h: tests/hosts/vulkan/spin.comp
	@mkdir -p $(@D)
	glslangValidator --quiet --target-env vulkan1.0 --vn spin -o $@ $<

$(HOSTS)/vulkan/spin_by_id.h: tests/hosts/vulkan/spin.comp
	@mkdir -p $(@D)
	glslangValidator --quiet --target-env vulkan1.3 --vn spin_by_id -o $@ $<
