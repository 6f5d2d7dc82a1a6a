"""A generated city: a street grid with rush hours, noise and incidents. No real place."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from scipy.signal import lfilter

from coordinator import geo
from coordinator.arrays import Bools, Floats
from coordinator.model.time.region import Calendar

CENTRE = (50.0, 10.0)
FIRST_DAY = pd.Timestamp("2025-05-05")  # a Monday
_HOLIDAYS = Calendar("DE-BY")  # those of CENTRE, without the second that a look-up takes
_BLOCK_METRES = 220
_BEARING = np.radians(20)
_HOURLY_MEANS = {"primary": 850, "secondary": 380, "residential": 90}


class GeneratedCity:
    """An invented street grid, whose table `sites` has the vehicles in a mean hour at each.

    With `radius_km` the sites fill a disc. Without, they fill a square that grows with them.
    """

    def __init__(
        self,
        sites: int,
        seed: int = 0,
        radius_km: float | None = None,
        centre: tuple[float, float] = CENTRE,
    ) -> None:
        self._centre = centre
        self._rng = rng = np.random.default_rng(seed)
        self._each_way = count = max(9, int(np.sqrt(sites) * 0.9))
        block = 2000 * radius_km / count if radius_km else _BLOCK_METRES
        self._radius = count * block / 2
        number = np.arange(2 * count) % count
        self._classes = np.select(
            [number % 8 == 4, number % 4 == 2], ["primary", "secondary"], "residential"
        )
        self._offsets = (number - (count - 1) / 2 + rng.normal(0, 0.12, 2 * count)) * block
        chord = np.sqrt(np.maximum(1 - bool(radius_km) * (self._offsets / self._radius) ** 2, 0))
        weight = np.where(self._classes == "residential", 1.0, 2.0) * chord
        street = rng.choice(2 * count, sites, p=weight / weight.sum())
        along = rng.uniform(-1, 1, sites) * self._radius * chord[street]
        usual = np.array([_HOURLY_MEANS[each] for each in self._classes]) * rng.lognormal(
            0, 0.25, 2 * count
        )
        waves = 1 + 0.2 * np.sin(along / 700 + rng.uniform(0, 7, 2 * count)[street])
        outward = np.hypot(along, self._offsets[street]) / self._radius
        level = usual[street] * waves * (1.5 - 0.7 * outward) * rng.lognormal(0, 0.12, sites)
        lat, lon = self._degrees(street, along)
        self.sites = pd.DataFrame(
            {
                "sensor_id": [f"S{i:04}" for i in range(sites)],
                "lat": lat.round(6),
                "lon": lon.round(6),
                "road_class": self._classes[street],
                "value": level.round(),  # vehicles in a mean hour
            }
        )

    def roads(self) -> tuple[pd.DataFrame, Any]:
        """Returns a table with each block's street name and class, and the blocks' lines."""
        count = self._each_way
        street = np.repeat(np.arange(2 * count), count - 1)
        crossing = np.tile(np.arange(count - 1), 2 * count) + count * (street < count)
        ends = [self._degrees(street, self._offsets[crossing + end])[::-1] for end in (0, 1)]
        table = pd.DataFrame(
            {"name": [f"Street {each + 1}" for each in street], "highway": self._classes[street]}
        )
        return table, shapely.linestrings(np.transpose(ends, (2, 0, 1)))

    def counts(
        self, days: int, interval_minutes: int = 60, incidents_per_day: float = 0.02
    ) -> pd.DataFrame:
        """Draws a counts table for every site over `days` days, starting at FIRST_DAY.

        `incidents_per_day` is for each site. Each call draws other counts.
        """
        rng, sites, per_day = self._rng, len(self.sites), 1440 // interval_minutes
        minute = np.arange(days * per_day) * interval_minutes
        mean = self.sites["value"].to_numpy()[:, None] * interval_minutes / 60
        holidays = (
            _HOLIDAYS if self._centre == CENTRE else Calendar.at(self.sites.lat, self.sites.lon)
        )
        days_off = holidays.between(FIRST_DAY.year, FIRST_DAY.year + days // 365 + 1)
        is_off = np.isin(minute // 1440, [(day - FIRST_DAY.date()).days for day in days_off])
        mean = mean * _week(
            minute + interval_minutes / 2, is_off, rng.uniform(0.25, 0.75, (sites, 1))
        )
        mean *= rng.lognormal(0, 0.04, days).repeat(per_day)  # weather, for the whole city
        memory = 0.7 ** (interval_minutes / 60)
        mean *= np.exp(
            lfilter([0.07 * np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=mean.shape))
        )
        for _ in range(rng.poisson(incidents_per_day * sites * days)):
            start, slots = rng.integers(len(minute)), -(-rng.integers(60, 240) // interval_minutes)
            mean[rng.integers(sites), start : start + slots] *= rng.uniform(0.2, 0.6)
        rows = self.sites.iloc[np.arange(sites).repeat(len(minute))].reset_index(drop=True)
        time = np.tile((FIRST_DAY + pd.to_timedelta(minute, "min")).as_unit("s"), sites)
        return rows.assign(time=time, value=rng.poisson(mean).ravel().astype(float))

    def _degrees(self, street: "np.ndarray", along: Floats) -> tuple[Floats, Floats]:
        across = self._offsets[street]
        turned = np.where(street < self._each_way, along + 1j * across, across + 1j * along)
        turned = turned * np.exp(1j * _BEARING)
        return geo.from_metres(turned.imag, turned.real, self._centre)


def _week(minute: Floats, is_off: Bools, morning_share: Floats) -> Floats:
    """Traffic through the week, with a mean near 1."""
    hour, weekend = minute % 1440 / 60, (minute // 1440 % 7 >= 5) | is_off

    def peak(at: float, hours: float) -> Floats:
        shape: Floats = np.exp(-0.5 * ((hour - at) / hours) ** 2)
        return shape

    rush = 2.2 * (morning_share * peak(8, 1.2) + (1 - morning_share) * peak(17, 1.6))
    return 0.1 + np.where(weekend, 1.4 * peak(14.5, 4.2), 1.5 * peak(13.5, 4.8) + rush)
