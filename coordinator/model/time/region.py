"""Whose holidays a city keeps. The time zone does not tell: Montreal's is Toronto's."""

import difflib
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import holidays
import numpy as np
import pandas as pd

from coordinator.errors import InputError, closest
from coordinator.tables.layout import Layout
from coordinator.tables.settings.holidays import read_dates

NONE = "none"
_SAMPLE = 200
_SUNDAY = 6
# Where the gazetteer's English is too far from the name that the calendar has.
_NATIVE = {
    "bavaria": "bayern",
    "lower saxony": "niedersachsen",
    "saxony": "sachsen",
    "saxony-anhalt": "sachsen-anhalt",
    "thuringia": "thuringen",
    "north rhine-westphalia": "nordrhein-westfalen",
    "rheinland-palatinate": "rheinland-pfalz",
    "vienna": "wien",
    "carinthia": "karnten",
    "styria": "steiermark",
    "lower austria": "niederosterreich",
    "upper austria": "oberosterreich",
    "basque country": "pais vasco",
    "balearic islands": "islas baleares",
    "canary islands": "canarias",
    "basel-city": "basel-stadt",
    "grisons": "graubunden",
    "lucerne": "luzern",
    "lisbon": "lisboa",
    "bas-rhin": "alsace",
    "haut-rhin": "alsace",
}


@dataclass(frozen=True)
class Calendar:
    """The holidays that a city keeps: those of a country or region, or a list of dates.

    `name` is COUNTRY[-REGION], `none`, or that of a file whose `dates` are kept.
    """

    name: str = NONE
    dates: tuple[tuple[date, str], ...] = ()

    @classmethod
    def chosen(
        cls, choice: "str | Calendar | None", layout: Layout | None = None
    ) -> "Calendar | None":
        """The calendar that a text names. A calendar or None passes through unchanged."""
        return cls.named(choice, layout) if isinstance(choice, str) else choice

    @classmethod
    def named(cls, choice: str, layout: Layout | None = None) -> "Calendar":
        """Reads a value of `--holidays`: COUNTRY[-REGION], a file of dates, or `none`."""
        if choice.lower() == NONE:
            return cls()
        if (path := Path(choice)).is_file() or path.suffix:
            return cls(path.name, tuple(read_dates(path, layout or Layout())))
        country, _, region = choice.partition("-")
        country = {"UK": "GB"}.get(country.upper(), country.upper())
        if country not in holidays.list_supported_countries():
            raise InputError(
                f"--holidays knows no country '{choice}'; give a code such as DE or CA-QC, "
                "a file of dates, or none"
            )
        regions = _regions(country)
        if region and _plain(region) not in regions:
            hint = f"the nearest is '{closest(region, regions)[0]}'" if regions else "leave it out"
            raise InputError(f"--holidays knows no region '{region}' in {country}; {hint}")
        return cls(f"{country}-{regions[_plain(region)]}" if region else country)

    @classmethod
    def at(cls, lat: "pd.Series", lon: "pd.Series") -> "Calendar":
        """The calendar of the region that holds most of these sites, or else their country's."""
        import reverse_geocode  # it takes a second to load

        places = np.unique(np.column_stack([lat, lon]), axis=0)
        found = reverse_geocode.search(places[:: len(places) // _SAMPLE + 1].tolist())
        country = Counter(each["country_code"] for each in found).most_common(1)[0][0]
        if country not in holidays.list_supported_countries():
            return cls()
        regions = _regions(country)
        for level in ("state", "county", "city"):
            names = Counter(
                each.get(level, "") for each in found if each["country_code"] == country
            )
            name, count = names.most_common(1)[0]
            if 2 * count > names.total() and (region := _matched(name, regions)):
                return cls(f"{country}-{region}")
        return cls(country)

    def between(self, first_year: int, last_year: int) -> dict[date, str]:
        """The holidays of these years, each with a name that it keeps from year to year.

        A file's dates are all returned, whatever their year.
        """
        if self.dates or self.name == NONE:
            return dict(self.dates)
        found = self._official(range(first_year, last_year + 1))
        return {day: found.get_list(day)[0] for day in found}

    @property
    def rest_day(self) -> int:
        """The weekday that a holiday is like, from 0 for Monday to 6 for Sunday."""
        return _SUNDAY if self.dates or self.name == NONE else max(self._official(()).weekend)

    def _official(self, years: range | tuple[()]) -> holidays.HolidayBase:
        country, _, region = self.name.partition("-")
        return holidays.country_holidays(country, region or None, years, language="en_US")


def _regions(country: str) -> dict[str, str]:
    calendar = holidays.country_holidays(country)
    codes = {code: code for code in calendar.subdivisions}
    return {_plain(name): code for name, code in (calendar.subdivisions_aliases | codes).items()}


def _matched(name: str, regions: dict[str, str]) -> str | None:
    name = _NATIVE.get(_plain(name), _plain(name))
    spelt = [each for each in regions if len(each) > 3]
    near = difflib.get_close_matches(name, spelt, 1, 0.75)
    within = sorted((each for each in spelt if f" {each} " in f" {name} "), key=len, reverse=True)
    return next((regions[each] for each in [*{name} & {*spelt}, *within, *near]), None)


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
