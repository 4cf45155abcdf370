hosts-services: $(HOSTS)/services/server_moved

$(HOSTS)/services/server_moved: tests/hosts/services/server.c
	@mkdir -p $(@D)
	$(BUILD_C_HOST) -DMOVED -falign-functions=256 -o $@ $<
