# shellcheck shell=bash
# Builds perfshim itself. The products must be the same to the byte.
unset MAKEFLAGS MAKELEVEL
make -s -j4 -C "$PROGRAMS/../../../.." BUILD="$PWD/build" CFLAGS=-O0
sha256sum build/libperfshim.so build/perfshim
