"""Streams the elements of an XML file, within limits."""

import gzip
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

from coordinator.errors import InputError
from coordinator.tables.formats import archives

_BLOCK_BYTES = 2**18
_MAX_TAG_BYTES = 10 * 2**20
_MAX_DEPTH = 50
_CLOCK_SECONDS = (1, 60, 3600, 86400)
_MAX_SECONDS = 100 * 365 * 86400


class Element(NamedTuple):
    """An XML element's opening tag, with its file and line for messages."""

    path: Path
    line: int
    tag: str
    attributes: dict[str, str]

    def text(self, name: str) -> str:
        """The value of an attribute, which the element must have."""
        if name not in self.attributes:
            raise self.error(f"has no {name}")
        return self.attributes[name]

    def number(self, name: str, least: float = -math.inf) -> float:
        """An attribute as a finite number, which must not be below `least`."""
        if not least <= (number := _float(self.text(name))) < math.inf:
            raise self._invalid(name)
        return number

    def seconds(self, name: str) -> float:
        """An attribute in seconds, from 3600.00, 01:00:00 or, with days, 1:01:00:00."""
        parts = [_float(part) for part in reversed(self.text(name).split(":"))]
        seconds = sum(part * unit for part, unit in zip(parts, _CLOCK_SECONDS, strict=False))
        if len(parts) not in (1, 3, 4) or not 0 <= seconds < _MAX_SECONDS:
            raise self._invalid(name)
        return seconds

    def points(self, name: str, least: int = 2) -> list[tuple[float, float]]:
        """An attribute such as `x,y x,y` as at least `least` points, without heights."""
        listed = (f"{point},".split(",") for point in self.text(name).split())
        points = [(_float(x), _float(y)) for x, y, *_ in listed]
        if len(points) < least or math.isnan(sum(map(sum, points))):
            raise self._invalid(name)
        return points

    def error(self, problem: str) -> InputError:
        """The error to raise about this element, with its file, line and tag."""
        return InputError(f"{self.path}, line {self.line}: <{self.tag[:40]}> {problem}")

    def _invalid(self, name: str) -> InputError:
        return self.error(f"has {name}={self.attributes[name][:40]!r}, which is not valid; mend it")


def is_xml(path: Path) -> bool:
    """Whether a file is named .xml or .xml.gz, and so is taken for one of SUMO's."""
    return path.name.lower().endswith((".xml", ".xml.gz"))


def read_elements(path: Path) -> Iterator[Element]:
    """Yields a file's elements in the order that they open, so the root is the first."""
    parser, depth, fed = expat.ParserCreate(), 0, 0
    found: list[Element] = []

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > _MAX_DEPTH:
            raise InputError(f"{path} nests over {_MAX_DEPTH} deep, which no file of SUMO's does")
        found.append(Element(path, parser.CurrentLineNumber, tag, attributes))

    def closed(_: str) -> None:
        nonlocal depth
        depth -= 1

    def refuse_doctype(*_: object) -> None:
        # Its entities could swell without bound, or name other files.
        raise InputError(f"{path} has a DOCTYPE, which SUMO never writes; remove it")

    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    parser.StartDoctypeDeclHandler = refuse_doctype
    for block in _blocks(path):
        try:
            parser.Parse(block, not block)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            if not block:
                raise InputError(
                    f"{path} is empty or cut off at line {parser.CurrentLineNumber}; "
                    "let SUMO finish, or copy the file again"
                ) from None
            raise InputError(f"{path} is not valid XML ({error}); mend it") from None
        if (fed := fed + len(block)) - parser.CurrentByteIndex > _MAX_TAG_BYTES:
            raise InputError(f"{path} has a tag of over 10 MB, the limit; check the file")
        yield from found
        found.clear()


def _blocks(path: Path) -> Iterator[bytes]:
    """The last one is empty."""
    archives.check_file(path)
    packed = path.stat().st_size
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                archives.check_size(str(path), packed, file.tell())
                yield block
    except archives.DAMAGE:
        raise InputError(
            f"{path} is cut off or damaged; let SUMO finish, or copy the file again"
        ) from None
    yield b""


def _float(text: str) -> float:
    """NaN for all but a finite number."""
    try:
        number = float(text)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan
