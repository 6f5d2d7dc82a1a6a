"""Runs on MicroPython: the time and heap of a mean with its interval, on each backend."""

import gc
import json
import sys
import time
from array import array

from edge import Expert
from edge.expert import kernel

REPEATS = 1 if sys.platform == "rp2" else 10  # the emulator's clock is exact
out = array("i", [0, 0, 0])


def read(name):
    with open(name, "rb") as file:
        return file.read()


def measured(expert, is_into, query):
    """Microseconds and bytes, with a heap that needs no collecting."""
    lat, lon, minute, covariates, site, day, street = query
    before, start = gc.mem_alloc(), time.ticks_us()
    if is_into:
        expert.predict_into(out, lat, lon, minute, covariates, site, day, street)
    else:
        expert.predict(lat, lon, minute, covariates, site, day, street)
    spent = time.ticks_diff(time.ticks_us(), start)
    return spent, gc.mem_alloc() - before


def first_use(blob):
    """What the machine code costs once: microseconds, and bytes that stay."""
    expert = Expert(blob)
    gc.collect()
    before, start = gc.mem_alloc(), time.ticks_us()
    expert.prepare()
    spent = time.ticks_diff(time.ticks_us(), start)
    gc.collect()
    return spent, gc.mem_alloc() - before


kinds = json.loads(read("kinds.json"))
print(json.dumps(first_use(read(kinds[-1]))))
for kind in kinds:
    blob, queries = read(kind), json.loads(read(kind + ".json"))
    for backend in kernel.BACKENDS:
        try:
            Expert(blob, backend).prepare()  # loads its modules
        except (ImportError, SyntaxError):
            continue
        gc.collect()
        start = time.ticks_us()
        expert = Expert(blob, backend)
        expert.prepare()
        opening = time.ticks_diff(time.ticks_us(), start)
        for call in ("predict", "predict_into")[: 1 + (backend == "viper")]:
            found = []
            for _ in range(REPEATS):
                gc.collect()
                found += [measured(expert, call != "predict", each) for each in queries]
            spent, allocated = zip(*found)
            figures = [opening, sum(spent) / len(spent), max(spent), max(allocated)]
            print(json.dumps([kind, len(blob), backend, call] + figures))
