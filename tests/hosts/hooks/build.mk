# One subject library, and its callers built in every way that changes how they reach it.

HOOKS := $(HOSTS)/hooks
HOOKS_PARTS := tests/hosts/hooks/parts
HOOKS_LINK = -L$(HOOKS) -Wl,-rpath,'$$ORIGIN'

HOOKS_SUBJECTS := $(HOOKS)/libsubject1.so $(HOOKS)/libsubject2.so
HOOKS_CALLERS := $(patsubst %,$(HOOKS)/libcaller_%.so,1 2 constructor unlinked no_init sysv)
HOOKS_PROGRAMS := $(patsubst %,$(HOOKS)/linked_%,lazy now no_plt pointers non_pie gprof)

hosts-hooks: $(HOOKS_CALLERS) $(HOOKS_PROGRAMS) $(HOOKS)/libnext.so $(HOOKS)/probe.so

$(HOOKS_SUBJECTS): $(HOOKS)/libsubject%.so: $(HOOKS_PARTS)/subject.c
	@mkdir -p $(@D)
	$(BUILD_C_HOST) -DCOPY=$* -fPIC -shared -o $@ $<

$(HOOKS)/libnext.so: $(HOOKS_PARTS)/next.c
	@mkdir -p $(@D)
	$(BUILD_C_HOST) -fPIC -shared -o $@ $<

hooks_caller_1 := -lsubject1
hooks_caller_2 := -lsubject2
hooks_caller_constructor := -DCALL_IN_CONSTRUCTOR -lsubject1 -Wl,-z,now
hooks_caller_no_init := -nostartfiles -lsubject1
hooks_caller_sysv := -Wl,--hash-style=sysv -lsubject1

$(HOOKS_CALLERS): $(HOOKS)/libcaller_%.so: $(HOOKS_PARTS)/caller.c $(HOOKS_SUBJECTS)
	$(BUILD_C_HOST) -fPIC -shared -o $@ $< $(HOOKS_LINK) -Wl,-z,lazy $(hooks_caller_$*)

hooks_linked_lazy := -Wl,-z,lazy
hooks_linked_now := -Wl,-z,now,-z,relro
hooks_linked_no_plt := -fno-plt
hooks_linked_pointers := -DTAKE_ADDRESS
hooks_linked_non_pie := -DTAKE_ADDRESS -fno-pie -no-pie
hooks_linked_gprof := -pg

$(HOOKS_PROGRAMS): $(HOOKS)/linked_%: $(HOOKS_PARTS)/linked.c $(HOOKS)/libcaller_constructor.so
	$(BUILD_C_HOST) $(hooks_linked_$*) -o $@ $< $(HOOKS_LINK) -lsubject1 -lcaller_constructor

$(HOOKS)/signatures $(HOOKS)/storm: $(HOOKS_SUBJECTS)
$(HOOKS)/signatures $(HOOKS)/storm: private EXTRA_LIBS += $(HOOKS_LINK) -lsubject1

$(HOOKS)/probe.so: $(call objects_of,$(LIBRARY_SOURCES) $(HOOKS_PARTS)/probe.c)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(LIBRARY_LIBS) -Wl,-z,now,-z,nodelete
