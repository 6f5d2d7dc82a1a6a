"""Answers queries.jsonl on every backend that loads. Each line is a file and a query."""

import gc
import json
import os

from edge import Expert
from edge.expert import kernel

print(json.dumps(kernel.fastest()))
for backend in kernel.BACKENDS:
    try:
        kernel.load(backend)
    except (ImportError, SyntaxError):
        continue
    with open("queries.jsonl") as lines:
        for line in lines:
            name, *query = json.loads(line)
            with open(name, "rb") as file:
                answer = Expert(file.read(os.stat(name)[6]), backend).predict(*query)
            print(json.dumps([backend, answer]))
            gc.collect()
