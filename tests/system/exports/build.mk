needs-system-exports: $(BUILD)/smooth
