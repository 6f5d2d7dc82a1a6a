"""Predictions for any place, from the model that most nodes run."""

from datetime import datetime
from threading import Lock

import pandas as pd
from starlette.exceptions import HTTPException

from coordinator.errors import some
from coordinator.fleet.rollout import model_in_force
from coordinator.fleet.store import Store
from coordinator.model.model import Model
from edge import Expert
from edge.units import DAY_MINUTES, EPOCH_MINUTE_OF_WEEK, WEEK_MINUTES
from leafcast.server.queries import Place


class DeployedModel:
    """Caches the model that most nodes run, as finding it reads every node's target."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._mark: object = None
        self._model: Model | None = None

    def of(self, store: Store) -> Model:
        """Returns the model, found anew if a target has changed. Raises a 404 if there is none."""
        mark = store.latest_release(), store.last_change()
        with self._lock:
            if mark != self._mark:
                self._model, self._mark = model_in_force(store), mark
            if not self._model:
                raise HTTPException(404, "the fleet holds no model; run `leafcast deploy`")
            return self._model


def predict(model: Model, place: Place, local: datetime) -> tuple[float, float, float]:
    """Returns the mean and its 90% bounds at a place and local time, as a board gives them.

    A covariate that is left out counts as unknown.
    """
    given = place.model_extra or {}
    if strange := given.keys() - set(model.covariates):
        known = some([*Place.model_fields, *model.covariates], 20)
        raise HTTPException(400, f"{some(sorted(strange))}: no such parameter; there are {known}")
    positions = model.positions(pd.DataFrame({"lat": [place.lat], "lon": [place.lon]}))
    if (leaf := model.tree.route(positions)[0]) < 0:
        raise HTTPException(404, "that position lies outside the model's area")
    minute = (local.replace(tzinfo=None) - datetime(1970, 1, 1)) // pd.Timedelta(minutes=1)
    covariates = [
        _number(name, given[name]) if is_number and name in given else given.get(name)
        for name, is_number in model.covariate_kinds.items()
    ]
    return Expert(model.experts[leaf], trusted=True).predict(
        round(place.lat * 1e6),
        round(place.lon * 1e6),
        (minute + EPOCH_MINUTE_OF_WEEK) % WEEK_MINUTES,
        covariates,
        place.sensor_id,
        minute // DAY_MINUTES,
        place.street,
    )


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise HTTPException(400, f"{name}: give a number") from None
