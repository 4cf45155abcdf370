# shellcheck shell=bash
java -XX:-UsePerfData "$PROGRAMS/Workers.java"
