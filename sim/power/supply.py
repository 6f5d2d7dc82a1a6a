"""A cell, with its panel if it has one, and how it fares through a year."""

import math
from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
import pandas as pd

from coordinator.tables.settings.weather import HOURS
from edge.units import DAY_SECONDS, HOUR_SECONDS
from sim.hardware import Hardware
from sim.power.weather import Weather

MC_PER_MAH = 3600
_RATED_SUN = 1000  # W/m², at which a panel gives its watts
_YEAR_DAYS, _MONTH_HOURS = HOURS // 24, 730.5
_RATED_CELSIUS = 20
_CELSIUS_TO_DOUBLE = 10  # the rate of self-discharge, by the usual rule of thumb


class Supply:
    """What a cell can give and a panel brings in, hour by hour through a year of weather.

    The cell counts with what it gives on the year's coldest day, whenever it is put up.
    """

    def __init__(self, hardware: Hardware, weather: Weather) -> None:
        frost = max(_RATED_CELSIUS - weather.coldest_celsius, 0) / (_RATED_CELSIUS + 20)
        share = max(1 - frost * (1 - hardware["battery.share_at_minus_20_c"]), 0)
        self.usable_mc = hardware["battery.capacity_mah"] * MC_PER_MAH * share
        monthly = hardware["battery.self_discharge_percent_per_month"] / 100
        warmth = float(np.mean(2 ** ((weather.celsius - _RATED_CELSIUS) / _CELSIUS_TO_DOUBLE)))
        self.self_discharge_ma = hardware["battery.capacity_mah"] * monthly / _MONTH_HOURS * warmth
        self.has_panel = hardware.solar_watts > 0
        self._midsummer = weather.midsummer
        self._hours: list[tuple[float, bool]] = []  # the panel's mA, and whether it may charge
        if self.has_panel:
            watts = hardware.solar_watts * weather.sun / _RATED_SUN * hardware["panel.light_share"]
            ma = 1000 * watts * hardware["panel.charger_efficiency"] / hardware["battery.volts"]
            is_mild = weather.celsius >= hardware["battery.charges_from_c"]
            self._hours = list(zip(ma.tolist(), is_mild.tolist(), strict=True))

    def flows(self, utc: float, until: float, load_ma: float) -> Iterator[tuple[float, float]]:
        """Yields the seconds of each stretch between two times, and the mA into the cell."""
        if not self.has_panel:
            yield until - utc, -load_ma
            return
        day = pd.Timestamp(utc, unit="s")
        hour = 24 * (day.day_of_year - 1) + day.hour
        while utc < until:
            end = min(utc - utc % HOUR_SECONDS + HOUR_SECONDS, until)
            panel_ma, may_charge = self._hours[hour % HOURS]
            yield end - utc, panel_ma - load_ma if may_charge else min(panel_ma - load_ma, 0)
            utc, hour = end, hour + 1

    def outlook(self, load_ma: float, spent_mc: float) -> tuple[float, float]:
        """Returns the days until the node first has no power, and its dark days in year one.

        It starts at midsummer, with a cell that is full but for `spent_mc` millicoulombs.
        """
        charge = max(self.usable_mc - spent_mc, 0)
        if not self.has_panel:
            life = charge / load_ma / DAY_SECONDS if load_ma else math.inf
            return life, math.ceil(max(_YEAR_DAYS - life, 0))
        full, load, levels = self.usable_mc, load_ma * HOUR_SECONDS, []
        for panel_ma, may_charge in islice(
            cycle(self._hours), self._midsummer, self._midsummer + 2 * HOURS
        ):
            gain = panel_ma * HOUR_SECONDS - load
            if gain < 0 or may_charge:
                charge += gain
            levels.append(charge)
            charge = 0 if charge < 0 else full if charge > full else charge
        years = np.reshape(levels, (2, HOURS))
        dark_days = int((years[0] < 0).reshape(-1, 24).any(1).sum())
        if years.min() < 0:
            return int((years < 0).argmax()) / 24, dark_days
        first, second = years.min(1)
        if second > first - 1:
            return math.inf, 0
        # Each winter leaves less than the last.
        winters = math.ceil(second / (first - second))
        return _YEAR_DAYS * (1 + winters) + int(years[1].argmin()) / 24, 0
