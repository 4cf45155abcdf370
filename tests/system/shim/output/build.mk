needs-system-output: hosts-services
needs-system-output: $(HOSTS)/bench/many_stacks
