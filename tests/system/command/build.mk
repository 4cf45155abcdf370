needs-system-command: $(HOSTS)/opencl/idle
