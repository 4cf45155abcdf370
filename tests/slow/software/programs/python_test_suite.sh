# shellcheck shell=bash
# The parts of CPython's own tests that are closest to the operating system. Their log holds times,
# so only each test's verdict is printed.
python3 -m test -v test_{fork1,wait4,threading,threading_local,posix,os,mmap,resource,ctypes} \
    test_{faulthandler,tracemalloc,gc,json,subprocess} >log 2>&1 || true
grep -E '^(FAIL:|ERROR:|OK|FAILED|Tests result)' log
