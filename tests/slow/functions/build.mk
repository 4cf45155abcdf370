.PHONY: packages-functions
needs-slow-functions: packages-functions
packages-functions:
	@scripts/install-packages scripts/packages/slow/functions.txt
