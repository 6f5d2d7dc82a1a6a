"""Writes the sites' usual weeks as a few profiles, some shared by the model and some by a leaf."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from coordinator.arrays import Bools, Floats, Ints
from coordinator.model.format.encoding import Bounds, pack_week
from coordinator.model.time.forecast import Forecast
from coordinator.model.time.history import History
from coordinator.model.time.readings import Readings
from edge.expert.covariates import name_key
from edge.expert.week import PROFILE_BITS
from edge.units import DAY_MINUTES

WEEK_SHARE = 0.75  # of an expert's bytes, at most
_FEWEST_PROFILES = 7  # knots are thinned until this many fit
_SHAPE_FIELDS = 2
_SITES_PER_SHAPE_FIELD = 20
_SITE_BYTES = 13  # key, width, level and its share of the year; then 2 for each profile
_CLOSE_ENOUGH = 0.004  # of a site's root mean square
_ONE = 2**PROFILE_BITS


@dataclass(frozen=True)
class LeafWeek:
    """The weekly profiles of one leaf, and each of its sites' weights on them."""

    sites: Ints  # those that have a term
    profiles: Ints  # (profiles, knots)
    weights: Floats  # (sites, profiles), in the values' own unit


class Profiles:
    """The weekly shapes that all leaves share, and each site's weights on them.

    Those weights, `field_values`, are what the GPs learn. Field 0 is a site's level, and further
    fields say how its week departs from the common one.
    """

    def __init__(self, history: History, forecast: Forecast, max_bytes: int):
        self.readings = readings = history.readings
        self.names, self.by_position = history.sites.index, history.by_position
        self.proportional, self.weeks = forecast.scale.is_proportional, forecast.weeks
        self.stride = _stride(readings, max_bytes)
        self._expand = _interpolation(readings.slots, self.stride)
        seen = np.zeros(readings.slots, bool)
        seen[readings.slot] = True
        self.unseen: Bools = seen.reshape(-1, self.stride).sum(1) == 0

        level = self.weeks.mean(1)
        mean_week = self.weeks.mean(0)
        if self.proportional:
            shapes, columns = [mean_week / max(level.mean(), 1e-12)], [level]
        else:
            shapes, columns = [np.ones(readings.slots)], [level]
            shapes.append(mean_week - level.mean())
            columns.append(np.ones(len(level)))
        rest = self.weeks - np.column_stack(columns) @ np.array(shapes)
        extra = min(_SHAPE_FIELDS, len(level) // _SITES_PER_SHAPE_FIELD, max_bytes // 1500)
        for direction in _directions(rest, extra):
            shapes.append(direction)
            columns.append(rest @ direction)
        knotted = self._at_knots(np.array(shapes))
        peaks = np.abs(knotted).max(1) + 1e-30
        self.shared: Ints = np.rint(knotted / peaks[:, None] * 127).astype(int)
        self.field_values: Floats = np.column_stack(columns) * peaks * _ONE / 127

    def from_fields(self, field_values: Floats) -> Floats:
        """(sites, slots): the weeks that (sites, fields) values of the fields stand for."""
        return field_values @ self._in_slots(self.shared)

    def shipped(self, leaves: list[LeafWeek]) -> Floats:
        """(sites, slots): the weeks as these leaves hold them, or as fitted if none does."""
        weeks = self.weeks.copy()
        for leaf in leaves:
            weeks[leaf.sites] = leaf.weights @ self._in_slots(leaf.profiles)
        return weeks

    def of_leaf(self, sites: Ints, room: int) -> LeafWeek:
        """The profiles and weights that best hold these sites' weeks in `room` bytes.

        Profiles are added while they fit and help. Where not all sites fit, the oddest stay.
        """
        knots = self.shared.shape[1]

        def size(profiles: int, terms: int) -> int:
            return profiles * knots + terms * (_SITE_BYTES + 2 * profiles)

        profiles = self.shared
        most = max(0, room - size(len(profiles), 0)) // (_SITE_BYTES + 2 * len(profiles))
        if len(sites) > most:
            oddness = np.abs(self.weeks[sites] - self.weeks[sites].mean(0)).sum(1)
            sites = np.sort(sites[np.argsort(-oddness, kind="stable")[:most]])
        weeks = self.weeks[sites]
        sizes = np.sqrt((weeks**2).mean(1, keepdims=True)) + 1e-30
        if not self.proportional:
            sizes = np.full_like(sizes, self.weeks.std() + 1e-30)
        while True:
            basis = self._in_slots(profiles)
            weights = np.linalg.lstsq(basis.T, weeks.T, rcond=1e-4)[0].T
            rest = weeks - weights @ basis
            close = np.all(np.sqrt((rest**2).mean(1, keepdims=True)) <= _CLOSE_ENOUGH * sizes)
            if close or size(len(profiles) + 1, len(sites)) > room or len(profiles) >= knots:
                return LeafWeek(sites, profiles, weights)
            # Dividing by the root weighs errors as GEH does, so quiet sites count too.
            added = self._at_knots(_directions(rest / np.sqrt(sizes), 1))
            peak = np.abs(added).max() + 1e-30
            profiles = np.vstack([profiles, np.rint(added / peak * 127).astype(int)])

    def pack(self, leaf: LeafWeek, unit: float, widths: Ints, bounds: Bounds) -> bytes:
        """The expert's section of the week. `widths` has one for every site of the model."""
        return pack_week(
            self.readings.interval_minutes,
            self.stride,
            leaf.profiles,
            self.unseen,
            self.by_position,
            [name_key(name) for name in self.names[leaf.sites]],
            widths[leaf.sites],
            leaf.weights / unit,
            bounds,
        )

    def _in_slots(self, profiles: Ints) -> Floats:
        expanded: Floats = (self._expand @ profiles.T).T / _ONE
        return expanded

    def _at_knots(self, weeks: Floats) -> Floats:
        if self.stride == 1:
            return weeks
        gram = (self._expand.T @ self._expand).toarray()
        knotted: Floats = np.linalg.solve(gram, self._expand.T @ weeks.T).T
        return knotted


def _stride(readings: Readings, max_bytes: int) -> int:
    """Intervals to a knot. Hourly knots are kept as long as three profiles fit."""
    per_day = DAY_MINUTES // readings.interval_minutes
    for stride in (each for each in range(1, per_day) if per_day % each == 0):
        wanted = _FEWEST_PROFILES if stride * readings.interval_minutes < 60 else 3
        if wanted * readings.slots // stride <= WEEK_SHARE * max_bytes:
            return stride
    return per_day


def _interpolation(slots: int, stride: int) -> sparse.csr_array:
    """(slots, knots): the straight lines of edge.expert.week."""
    rows, knots = np.arange(slots), slots // stride
    knot, part = np.divmod(2 * rows + 1 - stride, 2 * stride)
    share = part / (2 * stride)
    where = (np.r_[rows, rows], np.r_[knot, knot + 1] % knots)
    return sparse.csr_array((np.r_[1 - share, share], where), (slots, knots))


def _directions(rows: Floats, count: int) -> Floats:
    directions: Floats = np.linalg.svd(rows, full_matrices=False)[2][:count]
    return directions
