"""example.c: a few queries for each expert, with the host's answers."""

from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pandas as pd

from coordinator.arrays import Ints
from coordinator.model.area import degrees, to_e6
from coordinator.model.covariates.codings import Coding
from coordinator.model.format.c import literals
from coordinator.model.model import ANSWERS, Model
from coordinator.model.time.series import local_minutes
from coordinator.progress import quietly
from coordinator.tables.roads.attributes import STREET
from edge import Expert
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES

CHECKS_EACH = 4
_TEMPLATE = Path(__file__).with_name("example.c.in")
_LONGEST_CLASS = 1000  # letters; C limits a string's length


def example(model: Model) -> str:
    """The text of a C program that checks each expert against the host's answers."""
    rng = np.random.default_rng(0)
    lat, lon = degrees(_positions(model, rng))
    table = pd.DataFrame({"lat": lat, "lon": lon})
    values = [_values(coding, len(table), rng) for coding in model.codings]
    table = table.assign(**dict(zip(model.covariates, values, strict=True)))
    times: Any = np.full((2, len(table)), "LEAFCAST_NOT_GIVEN")
    if model.timing:
        later = pd.to_timedelta(rng.integers(0, 365 * DAY_MINUTES, len(table)), "min")
        table["time"] = pd.Timestamp(model.timing.last_time) + later
        minutes = local_minutes(table["time"])
        times = minutes % WEEK_MINUTES, (minutes - EPOCH_MINUTE_OF_WEEK) // DAY_MINUTES
    with quietly():
        answers = model.predict(table)[ANSWERS[:3]].to_numpy()
    given = [list(map(literals.covariate, each.tolist())) for each in values]
    columns = [
        to_e6(lat),
        to_e6(lon),
        *times,
        *(map(_name, table.get(each, [None] * len(table))) for each in (STREET, "sensor_id")),
        map(literals.braced, zip(*given or [["LEAFCAST_MISSING"] * len(table)], strict=True)),
        (literals.braced(list(map(literals.number, row))) for row in answers),
    ]
    return Template(_TEMPLATE.read_text("ascii")).substitute(
        checks_each=CHECKS_EACH,
        covariate_count=len(given),
        covariate_room=max(len(given), 1),
        unit=literals.number(Expert(model.experts[0], trusted=True).unit),
        checks="\n".join(f"    {literals.braced(row)}," for row in zip(*columns, strict=True)),
    )


def _name(value: object) -> str:
    """A model keeps no names of streets or sites, unless they are a covariate's classes too."""
    return literals.text(value if isinstance(value, str) else None)


def _positions(model: Model, rng: np.random.Generator) -> Ints:
    """For each leaf in turn: its reference point, a site, and places between such."""
    tree, sites = model.tree, model.sites.positions
    references = tree.references[:, None].repeat(CHECKS_EACH, 1)
    positions = references.copy()
    for leaf, rows in tree.members(sites).items():
        positions[leaf, 1:] = sites[rng.choice(rows, CHECKS_EACH - 1)]
    positions[:, 2:] = (positions[:, 2:] + positions[:, 1:-1]) // 2
    # Rounding may have crossed a border.
    leaves = tree.route(positions.reshape(-1, 2)).reshape(-1, CHECKS_EACH)
    is_inside = leaves == np.arange(len(leaves))[:, None]
    return np.where(is_inside[..., None], positions, references).reshape(-1, 2)


def _values(coding: Coding, count: int, rng: np.random.Generator) -> "pd.Series":
    """Random values of a covariate, of which some are missing."""
    if coding.knots:
        knots = np.array(coding.knots)
        numbers = np.r_[knots, (knots[1:] + knots[:-1]) / 2, np.nan].astype(np.float32)
        return pd.Series(rng.choice(numbers, count), dtype=float)
    names = [name for name in coding.classes if "\0" not in name and len(name) <= _LONGEST_CLASS]
    return pd.Series(rng.choice(np.array([*names, None], object), count), dtype="str")
