# shellcheck shell=bash
rustc -O --edition 2021 "$PROGRAMS/workers.rs"
./workers
