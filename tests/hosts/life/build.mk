# Always GCC: its runtimes are shared libraries, which a preload stands in front of.
hosts-life: $(addprefix $(HOSTS)/life/sanitized_,address thread leak)

$(HOSTS)/life/sanitized_%: tests/hosts/life/parts/sanitized.c
	@mkdir -p $(@D)
	gcc -std=c11 -O0 -g -fsanitize=$* -pthread -D_GNU_SOURCE -I. -o $@ $<
