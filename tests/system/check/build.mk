needs-system-check: hosts-exports
