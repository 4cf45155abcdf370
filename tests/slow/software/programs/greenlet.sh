# shellcheck shell=bash
PYTHONMALLOC=malloc python3 "$PROGRAMS/greenlets.py"
