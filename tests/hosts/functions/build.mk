CALLERS := $(HOSTS)/functions
LINKED_WAYS := $(addprefix $(CALLERS)/linked_,now no_plt no_pie)
USERS_OF_CALLEE := $(LINKED_WAYS) \
	$(addprefix $(CALLERS)/,control costs crowded figures linked signatures throws)
beside_caller = -L$(CALLERS) -Wl,--no-as-needed,-rpath,'$$ORIGIN' $(patsubst %,-l:%_plugin.so,$(1))

$(CALLERS)/callee_plugin.so: private EXTRA_FLAGS += \
	-Wl,--version-script=tests/hosts/functions/callee.map

$(USERS_OF_CALLEE): $(CALLERS)/callee_plugin.so
$(USERS_OF_CALLEE): private EXTRA_LIBS += $(call beside_caller,callee) -ldl
$(CALLERS)/signatures: $(CALLERS)/signatures_plugin.so
$(CALLERS)/signatures: private EXTRA_LIBS += $(call beside_caller,signatures) -lm
$(CALLERS)/throws: $(CALLERS)/names_plugin.so
$(CALLERS)/throws: private EXTRA_LIBS += $(call beside_caller,names)
$(CALLERS)/crowded: $(CALLERS)/crowd_plugin.so
$(CALLERS)/crowded: private EXTRA_LIBS += $(call beside_caller,crowd)
$(CALLERS)/opens: private EXTRA_LIBS += -ldl

# With it, a cancellation runs its handlers by unwinding.
$(CALLERS)/control: private EXTRA_FLAGS += -fexceptions

hosts-functions: $(LINKED_WAYS)
$(CALLERS)/linked_now: private EXTRA_FLAGS += -Wl,-z,now,-z,relro
$(CALLERS)/linked_no_plt: private EXTRA_FLAGS += -fno-plt
$(CALLERS)/linked_no_pie: private EXTRA_FLAGS += -fno-pie -no-pie
$(LINKED_WAYS): tests/hosts/functions/linked.c
	$(BUILD_C_HOST) -o $@ $< $(EXTRA_LIBS)

needs-system-functions: $(HOSTS)/opencl/empty_loop
