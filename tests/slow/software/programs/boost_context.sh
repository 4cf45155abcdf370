# shellcheck shell=bash
LD_PRELOAD='' g++ -O2 -g -pthread "$PROGRAMS/fibers.cpp" -o fibers -lboost_context
./fibers
