"""Usage: workload.py ROUNDS. Parses, walks and serialises, as allocation-heavy Python does."""

import ast
import json
import sys
from pathlib import Path


def describe(node):
    return {"kind": type(node).__name__, "parts": [describe(n) for n in ast.iter_child_nodes(node)]}


source = Path(ast.__file__).read_text()
for _ in range(int(sys.argv[1])):
    json.loads(json.dumps(describe(ast.parse(source))))
