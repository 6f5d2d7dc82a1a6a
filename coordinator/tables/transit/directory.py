"""Turns what users write for a station into its number, which is its row in the plan."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from coordinator.arrays import Ints
from coordinator.errors import InputError, closest, some
from coordinator.tables import names
from coordinator.tables.transit.plan import Plan

# In place of a station's number: an empty cell, a name that no station has, a name that several
# have, and a stop of the feed that none of the chosen modes serves.
MISSING, UNKNOWN, SHARED, UNSERVED = -1, -2, -3, -4
_UNFINISHED = ("", "unfinished", "unstarted", "unknown", "null", "na", "nan")
_WITH_LINES = re.compile(r"([^()]+)\(([^()]+)\)(?:[/,].+)?")  # 23 St (C,E); more of a complex


class Directory:
    """Finds a station by its name, its ids or its aliases, however they are typed."""

    def __init__(self, plan: Plan, aliases: Mapping[str, str] | None = None) -> None:
        self.plan = plan
        self.names: list[str] = plan.stations["name"].tolist()
        self._named = {name: i for i, name in enumerate(self.names)}
        self._ids = {
            key: self._named[name] for key, name in plan.ids.items() if name in self._named
        }
        self._namesakes = {
            name: [self._named[each] for each in stations if each in self._named]
            for name, stations in plan.namesakes.items()
        }
        self._loose = _grouped(
            (loosely(name), [i]) for name, i in self._named.items() if name not in self._namesakes
        )
        self._loose |= _grouped((loosely(name), found) for name, found in self._namesakes.items())
        self._padded = _grouped(
            (key.lstrip("0") or "0", [i]) for key, i in self._ids.items() if _is_padded(key)
        )
        self._aliases: dict[str, list[int]] = {}
        self._loose_aliases: dict[str, list[int]] = {}
        self._targets = aliases or {}
        self._learn(self._targets)

    def _learn(self, aliases: Mapping[str, str]) -> None:
        targets = list(aliases.values())
        by_id, unpadded = self._lean(targets) > 0, not any(map(_is_padded, targets))
        self._aliases = {
            alias: self._meant(target, by_id, unpadded) for alias, target in aliases.items()
        }
        self._loose_aliases = _grouped(
            (loosely(alias), found) for alias, found in self._aliases.items()
        )
        self._padded |= _grouped(
            (alias.lstrip("0") or "0", found)
            for alias, found in self._aliases.items()
            if _is_padded(alias)
        )

    def number(self, text: str) -> int:
        """Return the number of one station that a user typed, or refuse with the closest."""
        found = self._meant(text.strip())
        if len(found) == 1 and found[0] >= 0:
            return found[0]
        if len(found) > 1:
            raise InputError(f"several stations are called '{text}'; write {self.choices(text)}")
        nearest = f"the closest are {', '.join(self.closest(text, 3))}"
        if self._is_unserved(text.strip()):
            raise InputError(
                f"none of the chosen modes serves '{text}'; fit the model with its mode too, "
                f"or name another station: {nearest}"
            )
        raise InputError(f"no station '{text}'; {nearest}")

    def numbers(self, column: Sequence[str], beside: Sequence[str] = ()) -> Ints:
        """Return the station of each of a column's distinct cells, or a code below 0.

        One station's id may be another's name. The other cells tell which the column holds, or else
        those `beside` it.
        """
        by_id = (self._lean(column) or self._lean(beside)) > 0
        unpadded = not any(map(_is_padded, column))  # a spreadsheet drops all zeros or none
        meant = (self._meant(text, by_id, unpadded) for text in column)
        numbers = np.array(
            [each[0] if len(each) == 1 else SHARED if each else UNKNOWN for each in meant], int
        )
        unknown = np.flatnonzero(numbers == UNKNOWN).tolist()
        numbers[[i for i in unknown if self._is_unserved(column[i])]] = UNSERVED
        return numbers

    def is_alias(self, text: str) -> bool:
        """Tell whether the text is an alias, to the letter."""
        return text in self._aliases

    def closest(self, text: str, count: int = 1) -> list[str]:
        """Suggest the names, or ids with their names, that look most like the text."""
        shown = {key: f"{key} for {self.names[i]}" for key, i in self._ids.items()}
        shown = {key: each for key, each in shown.items() if abs(len(key) - len(text)) < 3}
        shown |= {name: name for name in self.names}
        return [shown[each] for each in closest(text, shown, count)]

    def choices(self, text: str) -> str:
        """Say what to write for each of the stations that share this name."""
        ids = {i: key for key, i in reversed(self._ids.items())}
        found = self._meant(text.strip())
        listed = some((f"'{self.names[i]}'" for i in found), 8)
        keys = [ids[i] for i in found if i in ids]
        return f"one of {listed}" + (f", or of the ids {some(keys, 8)}" if keys else "")

    def _lean(self, column: Sequence[str]) -> int:
        """Above 0 if the cells are rather ids than names."""
        return sum((text in self._ids) - (text in self._named) for text in column)

    def _meant(self, text: str, by_id: bool = False, unpadded: bool = False) -> list[int]:
        """The stations that the text may stand for, by the strictest rule that finds any."""
        if text in self._named and not (by_id and text in self._ids):
            return self._namesakes.get(text) or [self._named[text]]
        code = re.sub(r"^'?(\d+)(\.0)?$", r"\1", unicodedata.normalize("NFKC", text))
        for written in (text, code):
            # An alias comes before an id, since an agency's fare codes may look like its stop ids.
            if written in self._aliases:
                return self._aliases[written]
            if written in self._ids:
                return [self._ids[written]]
        key = loosely(text)
        return (
            self._loose_aliases.get(key)
            or self._namesakes.get(text)
            or self._loose.get(key)
            or (self._padded.get(code) if unpadded else None)
            or self._on_lines(text)
            or [MISSING] * (key in _UNFINISHED)
        )

    def _is_unserved(self, text: str) -> bool:
        return loosely(self._targets.get(text, text)) in self._unserved

    @cached_property
    def _unserved(self) -> set[str]:
        return set(map(loosely, self.plan.unserved)) - {""}

    def _on_lines(self, text: str) -> list[int]:
        """Agencies tell namesakes apart by their lines, in brackets."""
        if not (parts := _WITH_LINES.fullmatch(text)):
            return []
        lines = set(map(loosely, re.split("[,;/]", parts[2])))
        return [i for i in self._loose.get(loosely(parts[1]), []) if lines & self._lines[i]]

    @cached_property
    def _lines(self) -> list[set[str]]:
        lines: list[set[str]] = [set() for _ in self.names]
        for end in ("from", "to"):
            for line, name in zip(self.plan.links["line"], self.plan.links[end], strict=True):
                lines[self._named[name]].add(loosely(line))
        return lines


def loosely(name: str) -> str:
    """Return a name without case, accents, spaces, punctuation or full-width forms."""
    return names.plain(unicodedata.normalize("NFKC", name).replace("&", "and"))


def _is_padded(code: str) -> bool:
    return len(code) > 1 and code.isdecimal() and code.startswith("0")


def _grouped(pairs: Iterable[tuple[str, list[int]]]) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for key, stations in pairs:
        if key:
            groups[key] = list(dict.fromkeys([*groups.get(key, []), *stations]))
    return groups
