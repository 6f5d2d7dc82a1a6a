"""A column for each site. Its header is the site's name, or wraps it: `counter_4711`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from coordinator.errors import InputError, some
from coordinator.plurals import number_of
from coordinator.progress import log
from coordinator.tables import names
from coordinator.tables.columns.locations import Locations, loose
from coordinator.tables.sheet import SITE, Sheet

PART = "part"  # what else a header says, where a site has several columns
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_MOST_TOKENS = 16
_MOST_KEYS = 50  # columns of the locations that are tried


class _Match(NamedTuple):
    site: str
    before: str = ""
    after: str = ""
    rival: str = ""  # another site that fits as well

    @property
    def rest(self) -> list[str]:
        return names.words(f"{self.before} {self.after}")

    @property
    def is_marked(self) -> bool:
        return not names.STATUS.isdisjoint(self.rest)


def stack_sites(sheet: Sheet, time: Sequence[str], locations: Locations) -> tuple[Sheet, Locations]:
    """Makes a row of each cell in the sites' columns, with the site that its header names.

    It also returns the locations, keyed by the column that lists those sites.
    """
    headers = [name for name in sheet.columns if name not in time]
    key, matches = _best_key(headers, locations)
    if not matches:
        raise InputError(
            f"{sheet.source}: no header ({some(headers, 3)}) holds the name of a site in "
            f"{locations.sheet.source}; give --locations a file that lists them"
        )
    for header, each in matches.items():
        if each.rival:
            raise InputError(
                f"{sheet.source}: the header '{header}' may name the site {each.site} or "
                f"{each.rival}; leave only the site's name in each header"
            )
    status = _status_columns(matches)
    counted = {header: each for header, each in matches.items() if header not in status}
    if status:
        listed = some((header for header in headers if header in status), 2)
        log.warning(
            f"{sheet.source}: left out {number_of(len(status), 'status column')} ({listed})"
        )
    if lost := [header for header in headers if header not in matches]:
        log.warning(
            f"{sheet.source}: left out {len(lost):,} of {len(headers) - len(status):,} columns "
            f"with no location ({some(lost, 3)})"
        )
    if not counted:
        raise InputError(f"{sheet.source} has the sites' status, but no counts; check the file")
    header, first = next(iter(counted.items()))
    if first.rest:
        log.warning(f"{sheet.source}: reading headers such as '{header}' as the site {first.site}")
    labels = {SITE: [each.site for each in counted.values()]}
    if len(set(labels[SITE])) < len(counted):
        shared = _shared_words(list(counted.values()))
        labels[PART] = [
            " ".join(word for word in each.rest if word not in shared) or "none"
            for each in counted.values()
        ]
    return sheet.stacked(list(counted), list(time), labels), locations.keyed_by(key)


def _best_key(headers: list[str], locations: Locations) -> tuple[str, dict[str, _Match]]:
    """The first likely column that lists any site, or else the one that lists the most."""
    texts = dict(zip(headers, loose(pd.Series(headers, dtype="str")), strict=True))
    best: tuple[str, dict[str, _Match]] = "", {}
    for key in locations.possible_keys[:_MOST_KEYS]:
        listed = loose(locations.sheet.text(key))
        sites = dict(zip(listed, locations.sheet.text(key), strict=True))
        sites.pop("", None)
        if key not in locations.likely_keys and 2 * len(sites) < (listed != "").sum():
            continue  # a class, not a name
        matches = _matches(texts, sites)
        if _merit(matches) > _merit(best[1]):
            best = key, matches
        if key in locations.likely_keys and any(not each.rest for each in matches.values()):
            return key, matches
        if _merit(best[1])[0] == len(headers):
            break
    return best


def _merit(matches: dict[str, _Match]) -> tuple[int, int]:
    return len({each.site for each in matches.values()}), sum(
        not each.rest for each in matches.values()
    )


def _matches(headers: dict[str, str], sites: dict[str, str]) -> dict[str, _Match]:
    """`headers` has the loose form of each, and `sites` the name for each loose form."""
    exact = {header: _Match(header) for header, text in headers.items() if text in sites}
    named = {headers[header] for header in exact}
    for header in headers:  # the second of two columns with one name
        name, mark, number = header.rpartition(" #")
        if mark and name in exact:
            exact[header] = _Match(name, after=f" {number}")
    within = {
        header: list(_within(text, sites))
        for header, text in headers.items()
        if header not in exact
    }
    # All headers wrap their sites alike, so the 2 of `4712 (Mill Lane 2)` is not taken for one.
    anchors = Counter(
        anchor
        for anchor, _ in {
            (anchor, each.site)
            for found in within.values()
            for each in found
            for anchor in _anchors(each)
            if each.site not in named and not each.is_marked
        }
    )
    most = max(anchors.values(), default=0)
    # Beside plain names, `Mall (North)` is a site of its own that is not listed.
    best = sorted(each for each, count in anchors.items() if count == most > len(exact))
    wrapped = {
        header: _longest(fitting)
        for header, found in within.items()
        if (
            fitting := [
                each for each in found if {*best} & {*_anchors(each)} and each.site not in named
            ]
        )
    }
    counted = named | {each.site for each in wrapped.values()}
    for header in within.keys() - wrapped.keys():  # a status may wrap its site in another way
        if marked := [each for each in within[header] if each.is_marked and each.site in counted]:
            wrapped[header] = marked[0]
    wrapped = {header: each._replace(site=sites[each.site]) for header, each in wrapped.items()}
    found = exact | wrapped
    return {header: found[header] for header in headers if header in found}


def _longest(fitting: list[_Match]) -> _Match:
    """`Mall North` holds the site Mall too. Two sites side by side are for the user to settle."""
    best = max(fitting, key=lambda each: len(each.site))
    apart = [each for each in fitting if each.site not in best.site]
    return best._replace(rival=apart[0].site) if apart else best


def _anchors(match: _Match) -> tuple[tuple[int, str], tuple[int, str]]:
    return (0, match.before), (1, match.after)


def _within(header: str, sites: dict[str, str]) -> Iterator[_Match]:
    tokens = [each.span() for each in _TOKEN.finditer(header)][:_MOST_TOKENS]
    for i, (start, _) in enumerate(tokens):
        for _, end in tokens[i:]:
            for stop in (end, end + 1) if header[end : end + 1] in (")", ".") else (end,):
                text = header[start:stop]
                text = (text.lstrip("0") or "0") if text.isdecimal() else text
                if text in sites:
                    yield _Match(text, header[:start], header[stop:])


def _status_columns(matches: dict[str, _Match]) -> set[str]:
    """Quality Street is a site, unless that has a column with no such word."""
    marked = {header for header, each in matches.items() if each.is_marked}
    plain = [each for header, each in matches.items() if header not in marked]
    counted, harmless = {each.site for each in plain}, names.STATUS | _shared_words(plain)
    return {
        header
        for header in marked
        if matches[header].site in counted or set(matches[header].rest) <= harmless
    }


def _shared_words(matches: list[_Match]) -> set[str]:
    return set.intersection(*(set(each.rest) for each in matches)) if matches else set()
