# shellcheck shell=bash
python3 "$PROGRAMS/pools.py"
