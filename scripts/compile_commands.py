"""Turns the output of `make -nB` into a compilation database, for clang-tidy and editors."""

import json
import os
import shlex
import sys


def main() -> None:
    entries = {}
    for line in sys.stdin.read().replace("\\\n", " ").splitlines():
        if " -std=c11 " in line:
            arguments = shlex.split(line)
            for source in (word for word in arguments if word.endswith(".c")):
                entries[source] = {"directory": os.getcwd(), "file": source, "arguments": arguments}
    json.dump(list(entries.values()), sys.stdout, indent=1)


if __name__ == "__main__":
    main()
