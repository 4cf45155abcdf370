# shellcheck shell=bash
LD_PRELOAD='' g++ -O2 -g -pthread "$PROGRAMS/collected.cpp" -o collected -lgc
GC_UNMAP_THRESHOLD=1 ./collected
