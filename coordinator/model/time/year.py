"""The yearly curve of the city and of each site, apart from that year's weather and drift.

Weekly means are a Gaussian process, of parts that return each year and parts that do not.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from coordinator.arrays import Floats, Ints
from coordinator.model.time.days import EPOCH_DAY, SHIFTS, common, huber, scatter, smoothed
from edge.expert.time.year import FOUR_YEARS, KNOTS, WEIGHT_BITS, place_in_year
from edge.wire import pack_ints

_LEAST_KNOTS, _LEAST_WEEKS = 34, 48
_FITTED_SITES = 40
_ROUNDS = 12
_SOLVED_AT_ONCE = 200
_PRIOR_WEEKS = 3
_MOST_OWN_CURVES = 4
_LARGEST_WEIGHT = 3.5


@dataclass(frozen=True)
class Year:
    """How the seasons move the level of the city and of each site, on the days' scale."""

    city: Floats  # (knots,)
    sites: Floats  # (sites, knots)
    swings: Floats  # (knots,): from day to day, over that of the calmer seasons
    without: "Callable[[Ints], Year]"  # some days, whose weather a trial must not know

    @classmethod
    def fit(cls, levels: Floats, days: Ints) -> "Year | None":
        """Learns the curves from (sites, days) levels; None unless those go round a year."""
        week = _week_of(days)
        member = (week[:, None] == np.unique(week)) * 1.0
        shared = common(levels)
        weeks, city = np.unique(week), _weekly(shared[None], member)
        counted = weeks[np.isfinite(city[0])]
        if len(np.unique(counted % KNOTS)) < _LEAST_KNOTS or np.ptp(counted) < _LEAST_WEEKS:
            return None
        swings = _swings(shared, days)
        own = _weekly(levels - shared, member)
        of_city = _Process(weeks, swings).fitted(city)
        of_sites = _Process(weeks, swings, of_city.returning(city)[0]).fitted(own)

        def without(days: Ints) -> Year:
            hidden = np.where(np.isin(weeks, _week_of(days)), np.nan, 0)
            curve = of_city.returning(city + hidden)[0]
            return cls(curve, curve + of_sites.returning(own + hidden), swings, without)

        return without(days[:0])

    def swing(self, days: Ints) -> Floats:
        """How much the level varies at each day's time of year, where 1 is the usual."""
        return between_knots(days, KNOTS) @ self.swings

    def at(self, days: Ints, with_city: bool = False) -> Floats:
        """(sites, days): each site's curve on these days, after the city's if `with_city`."""
        curves = np.vstack([self.city, self.sites]) if with_city else self.sites
        return curves @ between_knots(days, KNOTS).T

    def pack(self, sites: Ints, widths: Floats, room: int) -> bytes:
        """The expert's section of the year, with the interval's `widths` through the seasons.

        It has the city's curve, and as many further curves for these sites as fit `room` bytes.
        """
        curves, own = [self.city], self.sites[sites]
        rest = own - np.outer(own @ self.city / (self.city @ self.city + 1e-12), self.city)
        count = min(max(room // (KNOTS + len(sites) + 3) - 1, 0), len(sites), _MOST_OWN_CURVES)
        if count:
            left, sizes, right = np.linalg.svd(rest, full_matrices=False)
            reach = sizes * np.abs(left).max(0) / 3
            curves += [each for each in (right * reach[:, None])[:count] if np.ptp(each) > 0.003]
        wanted = np.vstack([self.city, own]).T
        # A site may swing many times as far as the city, and a weight is only a byte.
        largest = np.abs(np.linalg.lstsq(np.transpose(curves), wanted, rcond=1e-6)[0]).max(1)
        curves = list(curves * np.maximum(largest / _LARGEST_WEIGHT, 1)[:, None])
        steps = np.maximum(np.ceil(16 * SHIFTS * np.abs(curves).max(1) / 127), 1).astype(int)
        knots = np.rint(16 * SHIFTS * np.array(curves) / steps[:, None])
        shipped = knots * steps[:, None] / (16 * SHIFTS)
        weights = np.linalg.lstsq(shipped.T, wanted, rcond=1e-6)[0].T
        return b"".join(
            [
                pack_ints([len(curves)]),
                *(
                    pack_ints([step]) + _bytes(each + 128)
                    for step, each in zip(steps.tolist(), knots, strict=True)
                ),
                _bytes(weights * 2**WEIGHT_BITS + 128),
                _bytes(32 * widths),
            ]
        )


def between_knots(days: Ints, knots: int) -> Floats:
    """(days, knots): each day's weights on the two knots of the year that it lies between.

    They are the straight lines of `edge.expert.time.year`.
    """
    found = np.zeros((len(days), knots))
    for row, day in enumerate(days.tolist()):
        knot, part = place_in_year(day - EPOCH_DAY, knots)
        found[row, [knot, (knot + 1) % knots]] = 1 - part / FOUR_YEARS, part / FOUR_YEARS
    return found


def _week_of(days: Ints) -> Ints:
    """The nearest knot, counted on through the years."""
    return (4 * (days - EPOCH_DAY) * KNOTS + FOUR_YEARS // 2) // FOUR_YEARS


def _bytes(values: Floats) -> bytes:
    return np.clip(np.rint(values), 0, 255).astype(np.uint8).tobytes()


def _swings(city: Floats, days: Ints) -> Floats:
    rough = np.abs(city - smoothed(city, 7))
    member, rough = between_knots(days, KNOTS)[np.isfinite(rough)].T, rough[np.isfinite(rough)]
    rough = np.minimum(rough, 4 * np.quantile(rough, 0.9)) + 0.02
    total, mass = (
        gaussian_filter1d(each, 3, mode="wrap") for each in (member @ rough, member.sum(1))
    )
    swings = total / (mass + 1e-9) + 1e-9
    found: Floats = np.maximum(swings / np.median(swings), 0.4)
    return found


def _weekly(levels: Floats, member: Floats) -> Floats:
    weight = huber(levels - smoothed(levels, 4))
    mass = weight @ member
    found: Floats = (weight * np.nan_to_num(levels)) @ member / np.where(mass > 1, mass, np.nan)
    return found


class _Process:
    """With `curve`, it is for the sites, each of which may swing more or less than the city."""

    def __init__(self, weeks: Ints, swings: Floats, curve: Floats | None = None) -> None:
        self._knot = weeks % KNOTS
        round_year = (
            KNOTS
            / np.pi
            * np.abs(np.sin(np.pi * (np.arange(KNOTS)[:, None] - np.arange(KNOTS)) / KNOTS))
        )
        apart = np.abs(weeks[:, None] - weeks)
        self._yearly = [(1 + round_year / 8) * np.exp(-round_year / 8), np.exp(-round_year / 2)]
        self._passing = [np.exp(-apart / 52), np.exp(-apart / 1.5), np.eye(len(weeks))]
        sizes = np.outer(swings, swings)
        self._yearly[1] *= sizes
        self._passing[1:] = [
            each * sizes[np.ix_(self._knot, self._knot)] for each in self._passing[1:]
        ]
        self._curve = curve
        if curve is not None:
            self._yearly.append(np.outer(curve, curve))

    def fitted(self, series: Floats) -> Self:
        known = np.isfinite(series)
        means = np.nansum(series, 1) / np.maximum(known.sum(1), 1)
        values = np.nan_to_num(series - means[:, None])
        kernels = np.array(
            [each[np.ix_(self._knot, self._knot)] for each in self._yearly] + self._passing
        )
        rough = float(scatter(np.diff(series))) ** 2 + 1e-8
        smooth = float(scatter(series - means[:, None])) ** 2 + 1e-8
        # One year cannot tell what returns from what does not, so there these shares decide.
        if self._curve is None:
            start = np.array(
                [smooth, 0.5 * rough, min(0.3 * smooth, 0.01), 0.3 * rough, 0.1 * rough]
            )
        else:
            start = np.array(
                [0.2 * smooth, 0.2 * rough, 0.1, 0.5 * smooth, 0.5 * rough, 0.1 * rough]
            )
        variances, fullest = start, np.argsort(-known.sum(1), kind="stable")[:_FITTED_SITES]
        for _ in range(_ROUNDS):  # MacKay's updates, drawn toward the start
            inverse = _inverses(np.tensordot(variances, kernels, 1), known[fullest])
            alpha = np.einsum("sij,sj->si", inverse, values[fullest])
            explained = np.einsum("kij,ij->k", kernels, alpha.T @ alpha)
            freedom = variances * np.einsum("kij,ij->k", kernels, inverse.sum(0))
            variances = (variances**2 * explained + _PRIOR_WEEKS * start) / (freedom + _PRIOR_WEEKS)
        self._precision = np.linalg.inv(np.tensordot(variances, kernels, 1) + 1)
        self._to_knots = np.tensordot(variances[: len(self._yearly)], self._yearly, 1)[self._knot]
        return self

    def returning(self, series: Floats) -> Floats:
        """(rows, knots): the part of each row that comes again each year."""
        found = np.zeros((len(series), KNOTS))
        known = np.isfinite(series)
        missing = (~known).sum(1)
        means = np.nansum(series, 1) / np.maximum(known.sum(1), 1)
        alphas = np.nan_to_num(series - means[:, None]) @ self._precision
        # One inverse serves all rows, each less what its missing weeks take from it (Schur).
        for count in np.unique(missing[known.sum(1) > 1]):
            alike = np.flatnonzero(missing == count)
            for rows in np.array_split(alike, len(alike) // _SOLVED_AT_ONCE + 1):
                gaps, alpha = np.nonzero(~known[rows])[1].reshape(len(rows), count), alphas[rows]
                among_gaps = self._precision[gaps[:, :, None], gaps[:, None]]
                fill = np.linalg.solve(among_gaps, np.take_along_axis(alpha, gaps, 1)[..., None])
                alpha -= (fill * self._precision[gaps]).sum(1)
                found[rows] = alpha @ self._to_knots
        return found - found.mean(1, keepdims=True)


def _inverses(covariance: Floats, known: Floats) -> Floats:
    """For each row's known weeks. The added 1 leaves its mean free."""
    both = known[:, :, None] * known[:, None]
    found: Floats = (
        np.linalg.inv((covariance + 1) * both + np.eye(len(covariance)) * (1 - both)) * both
    )
    return found
