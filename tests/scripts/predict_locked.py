"""Answers queries.jsonl by `predict_into` with the heap locked, and by `predict`.

Each line is a file and a query. Each answer is null or the three integers, and the three floats.
"""

import json
from array import array

import micropython

from edge import Expert

out, opened = array("i", [0, 0, 0]), None


def locked(expert, lat, lon, minute, covariates, site, day, street):
    micropython.heap_lock()
    try:
        expert.predict_into(out, lat, lon, minute, covariates, site=site, day=day, street=street)
    finally:
        micropython.heap_unlock()
    return list(out)


with open("queries.jsonl") as lines:
    for line in lines:
        name, *query = json.loads(line)
        query[3] = [float("nan") if each == "NaN" else each for each in query[3]]
        if name != opened:
            with open(name, "rb") as file:
                expert, opened = Expert(file.read(), trusted=True), name
            expert.prepare()
        try:
            integers = locked(expert, *query)
        except (MemoryError, ValueError):
            integers = None
        try:
            print(json.dumps([integers, expert.predict(*query)]))
        except ValueError:
            print(json.dumps([integers, None]))
