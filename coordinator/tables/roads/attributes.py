"""What maps say of a road, in the forms that they write it."""

import re
from collections.abc import Callable
from statistics import fmean

import numpy as np
import pandas as pd

ROAD_CLASS, LANES, MAXSPEED, ONEWAY, STREET = "road_class", "lanes", "maxspeed", "oneway", "street"
DETAILS = (LANES, MAXSPEED, ONEWAY)  # maps often lack them, so queries may too
EDGE = "edge"  # a road's id in a SUMO network

# OpenStreetMap's classes, by how much of a city's through traffic each is meant for.
CLASS_RANKS = {
    "motorway": 6.0,
    "trunk": 5.3,
    "primary": 4.0,
    "secondary": 3.2,
    "tertiary": 2.3,
    "residential": 0.6,
    "unclassified": 1.3,
    "motorway_link": 3.8,
    "trunk_link": 3.6,
    "primary_link": 3.0,
    "secondary_link": 2.5,
    "tertiary_link": 2.0,
    "living_street": 0.0,
    "service": 0.0,
}
_KMH_PER_MPH = 1.609344
# Limits that a sign does not state, as most countries have them, and where a country differs.
_IMPLIED_KMH = {"urban": 50, "rural": 90, "trunk": 110, "motorway": 130, "living_street": 10}
_IMPLIED_KMH |= {"walk": 6, "bicycle_road": 30, "ru:urban": 60, "gb:urban": 48, "gb:motorway": 113}
_IMPLIED_KMH |= {"nsl_restricted": 48, "nsl_single": 97, "nsl_dual": 113}
_IMPLIED_KMH |= {"de:rural": 100, "at:rural": 100, "ch:rural": 80, "fr:rural": 80, "nl:rural": 80}
_NUMBER = re.compile(r"(?:([a-z]{2})[\w-]*:(?:zone:?)?)?(\d{1,3}(?:[.,]\d+)?) ?(mph|km/?h|kph)?")
_LANES = re.compile(r"\d{1,2}([.,]\d+)?([eE]\+?0+)?")
_LIST_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([^\s,'"]+)""")
# Geofabrik writes F and T for the two directions, and B for both; OpenStreetMap -1 for backwards.
_ONE_WAY = {"yes", "true", "1", "1.0", "-1", "-1.0", "y", "f", "t", "ft", "tf", "reversible"}


def items(text: str) -> list[str]:
    """The values in a cell: osmnx writes a list, and OpenStreetMap semicolons."""
    if not (text.startswith("[") and text.endswith("]")):
        return [item.strip() for item in text.split(";")]
    found = ["".join(parts).strip() for parts in _LIST_ITEM.findall(text[1:-1])]
    return [item for item in found if item not in ("nan", "None", "null")] or [""]


def road_class(text: str) -> str:
    """The road class in a cell; of several, the highest."""
    found = items(text)
    if text.startswith("[") or any(item in CLASS_RANKS for item in found):
        return max(sorted(found), key=lambda item: CLASS_RANKS.get(item, -1))
    return text


def street(text: str) -> str:
    """The street's name in a cell; of a list, whose order is chance, the first from A to Z."""
    return min(items(text)) if text.startswith("[") else text


def oneway(text: str) -> str:
    """Returns "yes" if every value in the cell marks a one-way road, and else "no"."""
    return "yes" if all(item.lower() in _ONE_WAY for item in items(text)) else "no"


def lanes(text: str) -> float:
    """The number of lanes in a cell, or the mean of several; NaN if it gives none."""
    numbers = [item.replace(",", ".") for item in items(text) if _LANES.fullmatch(item)]
    return _mean([float(each) for each in numbers])


def maxspeed(text: str) -> float:
    """The speed limit in a cell in km/h, or the mean of several; NaN for such as `signals`."""
    return _mean([_kmh(item.lower().replace("uk:", "gb:")) for item in items(text)])


NUMBERS = {LANES: lanes, MAXSPEED: maxspeed}
READERS: dict[str, Callable[[str], str | float]] = {
    ROAD_CLASS: road_class,
    **NUMBERS,
    ONEWAY: oneway,
    STREET: street,
}


def read(name: str, text: "pd.Series") -> "pd.Series":
    """A column of text as the attribute `name`: floats for lanes and speeds, else text."""
    codes, distinct = pd.factorize(text.fillna(""))
    values = pd.Series(map(READERS[name], distinct), dtype=float if name in NUMBERS else "str")
    return values.take(codes).set_axis(text.index)


def _kmh(text: str) -> float:
    if not (found := _NUMBER.fullmatch(text)):
        return _IMPLIED_KMH.get(text) or _IMPLIED_KMH.get(text.split(":")[-1], 0)
    speed = float(found[2].replace(",", "."))
    return round(speed * _KMH_PER_MPH) if found[3] == "mph" or found[1] == "gb" else speed


def _mean(values: list[float]) -> float:
    """Geofabrik writes 0 for unknown."""
    known = [value for value in values if value > 0]
    return fmean(known) if known else np.nan
