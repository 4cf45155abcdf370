$(HOSTS)/bench/vulkan_loop: private EXTRA_LIBS += -lvulkan
