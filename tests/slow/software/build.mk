.PHONY: packages-software
needs-slow-software: packages-software
packages-software:
	@scripts/install-packages scripts/packages/slow/software.txt
