"""Runs in the peers' environment, and calls a module's functions: a line of JSON in, and a line of JSON out."""

import json
import sys
from importlib import import_module

answers, sys.stdout = sys.stdout, sys.stderr  # keeps what a peer prints out of the answers
module = import_module(sys.argv[1])
for line in sys.stdin:
    function, *args = json.loads(line)
    print(json.dumps(getattr(module, function)(*args)), file=answers, flush=True)
