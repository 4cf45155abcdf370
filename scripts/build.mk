# Unoptimised, so that every function of the example shows in its stacks.
$(BUILD)/smooth: scripts/example/smooth.c
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O0 -g -o $@ $< -lOpenCL
