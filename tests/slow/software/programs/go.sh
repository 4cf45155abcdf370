# shellcheck shell=bash
GOPROXY=off GOCACHE=$PWD/cache go build -o workers "$PROGRAMS/workers.go"
./workers
