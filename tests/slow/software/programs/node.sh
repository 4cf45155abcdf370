# shellcheck shell=bash
node "$PROGRAMS/workers.js"
