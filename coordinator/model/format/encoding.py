"""The one encoder of expert bytes. edge/expert reads them; docs/formats.md describes them."""

import struct
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

from coordinator.arrays import Bools, Floats, Ints, deviation
from coordinator.model.format.support import EXACT_POINT, Support
from coordinator.model.tree import LeafCell
from edge.expert.covariates import NUMERIC, OPTIONAL, name_key
from edge.expert.decoder import (
    CELL,
    COVARIATES,
    EXACT,
    FIELDS,
    INTERVAL,
    MAGIC,
    NON_NEGATIVE,
    TERMS,
    VERSION,
)
from edge.expert.exact import KERNELS, correlation
from edge.expert.field import CHECK_TAG, CHECK_X, CHECK_Y
from edge.expert.interval import SPREAD_KNOTS
from edge.expert.kernel.table import BIAS
from edge.expert.terms import TERM_BYTES, WIDENING_BITS
from edge.wire import Reader, pack_bytes, pack_ints

STANDARD_BITS = 14  # a standard deviation is 2**14 to 2**15 units
HEAD_BYTES = CRC_BYTES = 4


@dataclass(frozen=True)
class Bounds:
    """How far the 90% interval reaches, as `edge.expert.interval.Interval` reads it.

    It runs from `below` sizes under the mean to `above` sizes over it. A size is width * (1 + slope
    * mean).
    """

    slope: float = 0
    below: float = 0
    above: float = 0

    def pack(self) -> bytes:
        """The slope and the two reaches as three 32-bit floats."""
        return struct.pack("<3f", self.slope, self.below, self.above)


@dataclass(frozen=True)
class Assembly:
    """What all the experts of a model have in common, from which it assembles each."""

    seam_degrees: int
    exponent: int
    non_negative: bool = False
    exact: bool = False
    covariates: Sequence[bytes] = ()
    bounds: Bounds = field(default_factory=Bounds)

    def expert(
        self,
        cell: LeafCell,
        fields: Sequence[bytes],
        spread: Ints | None = None,
        further: Mapping[int, bytes] | None = None,
    ) -> bytes:
        """The finished bytes of the expert for one cell, from its packed fields.

        `spread` is the interval's width at each of `SPREAD_KNOTS`. `further` holds the sections
        that not every expert has, by tag.
        """
        place = [*cell.reference.tolist(), self.seam_degrees, len(cell.edges)]
        widths = np.zeros(len(SPREAD_KNOTS), int) if spread is None else spread
        sections = {
            CELL: b"".join(map(pack_ints, [place, *cell.edges])),
            COVARIATES: pack_ints([self.exponent, len(self.covariates)])
            + b"".join(self.covariates),
            FIELDS: pack_ints([len(fields)]) + b"".join(fields),
            INTERVAL: _shorts(widths) + self.bounds.pack(),
        }
        flags = NON_NEGATIVE * self.non_negative | EXACT * self.exact
        return sealed(MAGIC + bytes([VERSION, flags]), sections | dict(further or {}))


def sealed(head: bytes, sections: Mapping[int, bytes]) -> bytes:
    """An expert's bytes from its head and its sections, closed with their CRC-32."""
    body = head + pack_sections(sections)
    return body + struct.pack("<I", crc32(body))


def sections_of(blob: bytes) -> dict[int, bytes]:
    """The content of each of an expert's sections, by tag. Version 1 has no sections."""
    reader, found = Reader(blob[:-CRC_BYTES], HEAD_BYTES), {}
    while blob[2] == VERSION and reader.more():
        tag = reader.take(1)[0]
        found[tag] = reader.sized()
    return found


def pack_sections(sections: Mapping[int, bytes]) -> bytes:
    """Each section as its tag, its length and its content, in order of tag."""
    return b"".join(bytes([tag]) + pack_bytes(sections[tag]) for tag in sorted(sections))


def unit_exponent(values: Floats) -> int:
    """The power of two that is the unit in which an expert stores such values.

    The unit is 1/32,768 to 1/16,384 of their standard deviation.
    """
    return int(np.floor(np.log2(spread_of(values)))) - STANDARD_BITS


def spread_of(values: Floats) -> float:
    """The standard deviation; for constant values, a small share of their size."""
    return max(deviation(values), 1e-6 * float(max(values.max(), -values.min())), 1e-20)


def pack_covariate(
    classes: Sequence[str], knots: Sequence[float], is_optional: bool, widths: Ints
) -> bytes:
    """One covariate's bytes: its kind, its classes' keys or its knots, and its widths."""
    names = _keys(classes) if not knots else np.array(knots, "<f4").tobytes()
    kind = NUMERIC * bool(knots) | OPTIONAL * is_optional
    return pack_ints([kind, len(knots or classes)]) + names + _shorts(widths)


@dataclass(frozen=True)
class TermTable:
    """An expert's offsets for named streets and for pairs of covariate values, by key."""

    keys: Ints
    weights: Floats  # in standard deviations

    def section(self, widening: float = 1) -> dict[int, bytes]:
        """The packed section of terms under its tag, or an empty dict if there is none.

        `widening` multiplies the interval on a street that has no term.
        """
        if not len(self.keys):
            return {}
        whole = self.weights * 2**STANDARD_BITS
        shift = (int(np.abs(whole).max()) // 127).bit_length()
        terms = self.keys + (np.rint(whole / 2**shift).astype(int) % 256 << 24)
        head = bytes([round(widening * 2**WIDENING_BITS)]) + pack_ints([shift, len(terms)])
        return {TERMS: head + terms.astype(f"<u{TERM_BYTES}").tobytes()}


def pack_field(
    steps: tuple[int, int],
    centre: int,
    gain: int,
    base: int,
    shift: int,
    tagged: int,
    offsets: Sequence[Ints],
    gains: Sequence[Ints],
    support: Support,
) -> bytes:
    """The bytes of one field of the default model: its grid, tables and support points.

    They end with the kernel sum at a fixed place, against which a decoder checks its own.
    """
    groups = [
        (kind >> 8, kind & 255, min(255, count - start))
        for kind, count in Counter((support.shape * 256 + support.tag).tolist()).items()
        for start in range(0, count, 255)
    ]
    check = support.total(np.array([[CHECK_X, CHECK_Y]]), np.array([CHECK_TAG]))
    parts = [
        pack_ints([*steps, centre, gain, base, shift, tagged]),
        *(pack_ints(table.tolist()) for table in (*offsets, *gains)),
        pack_ints([len(support.shapes)]),
        (support.shapes + np.array([128, 128, 0])).astype(np.uint8).tobytes(),
        pack_ints([len(groups)]),
        np.array(groups, np.uint8).tobytes(),
        _shorts(np.column_stack([support.xy, support.weight]) + BIAS),
        struct.pack("<i", int(check[0])),
    ]
    return b"".join(parts)


def pack_exact_field(
    kernel: str, step: int, scales: Floats, centre: float, offsets: Ints, weights: Floats
) -> bytes:
    """The bytes of the published tree's exact GP, with every point and its full weight.

    They end with the value at the reference point, and how far a decoder's may differ from it.
    """
    points = np.rec.fromarrays([*offsets.T, weights], EXACT_POINT)
    check = centre + correlation(kernel, np.hypot(*(offsets * scales).T), np.exp) @ weights
    slack = 1e-3 * 2**STANDARD_BITS + 1e-6 * abs(check)
    header = pack_ints([KERNELS.index(kernel), step, len(points)])
    return b"".join(
        [
            header,
            struct.pack("<3d", *scales, centre),
            points.tobytes(),
            struct.pack("<2f", check, slack),
        ]
    )


def pack_week(
    interval_minutes: int,
    stride: int,
    profiles: Ints,
    unseen: Bools,
    by_position: bool,
    keys: Sequence[int],
    widths: Ints,
    weights: Floats,
    bounds: Bounds,
    least_shift: int = 0,
) -> bytes:
    """The section that holds a leaf's weekly profiles, and its sites' weights on them.

    `profiles` is (profiles, knots). `weights` is (sites, profiles), in the expert's unit.
    """
    shift = max((int(np.abs(weights).max(initial=0)) // 32000).bit_length(), least_shift)
    parts = [
        pack_ints([interval_minutes, stride, len(profiles), by_position, shift, len(keys)]),
        (profiles.T + 128).astype(np.uint8).tobytes(),
        pack_bytes(np.packbits(unseen, bitorder="little").tobytes() if unseen.any() else b""),
        np.array(keys, "<u4").tobytes(),
        _shorts(widths),
        np.rint(weights / 2**shift).astype("<i2").tobytes(),
        bounds.pack(),
    ]
    return b"".join(parts)


def _keys(names: Sequence[str]) -> bytes:
    return np.array([name_key(name) for name in names], "<u4").tobytes()


def _shorts(values: Ints) -> bytes:
    return np.minimum(np.maximum(values, 0), 65535).astype("<u2").tobytes()
