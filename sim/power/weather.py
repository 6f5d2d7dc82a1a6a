"""A year of sun and cold, hour by hour from New Year in UTC."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coordinator.arrays import Floats
from coordinator.tables.settings.weather import HOURS, read_weather

_SOLAR_CONSTANT = 1361  # W/m²
_OVERCAST = 0.2  # the share of it that a grey day lets through
_FROST_DAYS, _FROST_CELSIUS, _FROST_FROM_DEGREES = 14, -10, 35
_DAILY_SWING_CELSIUS = 3


@dataclass(frozen=True, eq=False)
class Weather:
    """The sun and the air temperature in each hour of a year, with words on their `source`."""

    sun: Floats  # on the panel, in W/m²
    celsius: Floats
    midsummer: int  # its hour
    source: str

    @property
    def coldest_celsius(self) -> float:
        """The mean temperature of the coldest day."""
        return float(self.celsius.reshape(-1, 24).mean(1).min())


def cautious_sky(lat: float, lon: float, tilt_degrees: float) -> Weather:
    """Returns a year that is always overcast, with a fortnight of frost beyond 35° of latitude.

    docs/power.md describes it.
    """
    hour = np.arange(HOURS) + 0.5
    season = np.cos(2 * np.pi * (hour / 24 - 172) / 365)  # 1 at the June solstice
    declination, place = np.radians(23.45) * season, np.radians(lat)
    noonness = np.cos(2 * np.pi * (hour + lon / 15 - 12) / 24)
    height = np.sin(place) * np.sin(declination) + np.cos(place) * np.cos(declination) * noonness
    sky_in_view = (1 + np.cos(np.radians(tilt_degrees))) / 2
    sun = _SOLAR_CONSTANT * _OVERCAST * np.maximum(height, 0) * sky_in_view

    coldest_day = 20 if lat >= 0 else 202
    from_coldest = np.abs((hour / 24 - coldest_day + 182.5) % 365 - 182.5)
    winter, summer = 27 - 0.0095 * lat**2, 28 - 0.0035 * lat**2
    celsius = winter + (summer - winter) * (1 - np.cos(np.pi * from_coldest / 182.5)) / 2
    if abs(lat) > _FROST_FROM_DEGREES:
        celsius[from_coldest < _FROST_DAYS / 2] = min(_FROST_CELSIUS, winter)
    source = f"a cautious sky for {abs(lat):.0f}° {'NS'[lat < 0]}"
    return Weather(sun, celsius + _DAILY_SWING_CELSIUS * noonness, _midsummer(lat), source)


def weather_year(path: Path, tilt_degrees: float) -> Weather:
    """Reads a weather file, and returns its year for a tilted panel that faces the equator."""
    hours, lat, lon = read_weather(path)
    from pvlib import irradiance, solarposition

    sun = solarposition.get_solarposition(hours.index, lat, lon)
    light = irradiance.get_total_irradiance(
        tilt_degrees,
        180 * (lat >= 0),
        sun["apparent_zenith"],
        sun["azimuth"],
        hours["dni"],
        hours["ghi"],
        hours["dhi"],
    )["poa_global"]
    sun_on_panel = light.fillna(0).clip(lower=0).to_numpy()
    source = f"the weather of {path.name}, at {lat:.1f}, {lon:.1f}"
    return Weather(sun_on_panel, hours["temp_air"].to_numpy(float), _midsummer(lat), source)


def _midsummer(lat: float) -> int:
    return 24 * (171 if lat >= 0 else 354)
