COMMAND_LIBS += -ldw -lelf -lz
