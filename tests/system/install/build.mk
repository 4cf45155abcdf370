needs-system-install: man
