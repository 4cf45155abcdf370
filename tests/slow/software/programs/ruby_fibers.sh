# shellcheck shell=bash
ruby "$PROGRAMS/fibers.rb"
