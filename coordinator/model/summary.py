"""A model in words and figures."""

import numpy as np

from coordinator.model.area import degrees
from coordinator.model.format.storage import VERSION
from coordinator.model.model import Model
from coordinator.plurals import number_of


def one_line(model: Model) -> str:
    """The model's size and what it learnt from, as `train` prints it."""
    timing = model.timing
    clauses = [
        f"{number_of(len(model.experts), 'expert')} of up to "
        f"{max(map(len, model.experts)):,} bytes",
        f"from {number_of(len(model.sites.rows), 'site')}",
        *([f"with {' and '.join(model.covariates)}"] if model.covariates else []),
        *([f"every {timing.interval_minutes} minutes in {timing.timezone}"] if timing else []),
        *(
            [f"with the holidays of {timing.calendar.name}"]
            if timing and timing.calendar and timing.holidays_until
            else []
        ),
        *(["with a yearly curve"] if timing and timing.has_year else []),
        *([] if model.quantity.is_count else [f"of {model.quantity}"]),
    ]
    return ", ".join(clauses)


def facts(model: Model) -> dict[str, object]:
    """What `info` shows of a model, as values that JSON can hold."""
    sizes = [len(blob) for blob in model.experts]
    lat, lon = (each.tolist() for each in degrees(model.tree.area.corners))
    timing, prior = model.timing, model.prior
    lengths = prior.lengths() if prior else {}
    return {
        "format_version": VERSION,
        "method": "paper" if model.is_paper else "default",
        "options": model.options,
        "sites": len(model.sites.rows),
        "experts": len(sizes),
        "bytes": {
            "min": min(sizes),
            "median": int(np.median(sizes)),
            "max": max(sizes),
            "total": sum(sizes),
        },
        "area": {"south": lat[0], "north": lat[2], "west": lon[0], "east": lon[2]},
        "covariates": {
            coding.name: list(coding.knots or coding.classes) for coding in model.codings
        },
        "quantity": str(model.quantity),
        "interval_minutes": timing and timing.interval_minutes,
        "timezone": timing and timing.timezone,
        "counted_until": timing and timing.last_time,
        "holidays": timing and timing.calendar and timing.calendar.name,
        "holidays_until": timing and timing.holidays_until,
        "yearly_curve": timing and timing.has_year,
        "length_metres": {name: round(metres, 1) for name, metres in lengths.items()},
    }
