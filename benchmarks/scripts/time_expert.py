"""Runs on MicroPython: the time and heap of one mean with its interval, on each backend."""

import gc
import json
import time

from edge import Expert, kernel

with open("cases.json") as file:
    cases = json.load(file)
for name, query, repeats in cases:
    with open(name, "rb") as file:
        blob = file.read()
    for backend in kernel.BACKENDS:
        try:
            expert = Expert(blob, backend)
        except (ImportError, SyntaxError):
            continue
        lat, lon, minute, covariates, site, day, street = query
        gc.collect()
        before = gc.mem_alloc()
        expert.predict(lat, lon, minute, covariates, site, day, street)
        allocated = gc.mem_alloc() - before
        gc.collect()
        start = time.ticks_us()
        for _ in range(repeats):
            expert.predict(lat, lon, minute, covariates, site, day, street)
        spent = time.ticks_diff(time.ticks_us(), start) / repeats
        print(json.dumps([name, len(blob), backend, spent, allocated]))
