# The demanglers. libiberty comes only as an archive, so the library still needs only libc to run.
LIBRARY_LIBS += -liberty
COMMAND_LIBS += -liberty
