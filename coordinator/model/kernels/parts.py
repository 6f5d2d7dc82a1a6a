"""The parts that a kernel is the sum of. To add one, write its class and list it below."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from coordinator.arrays import Floats
from coordinator.model.kernels.pairs import Pairs, rotation

_LOG2_E = 1 / np.log(2)
_POWERS = np.float32(-60), np.float32(0)


@dataclass(frozen=True)
class Part:
    """One term of the kernel, with its parameters as fields.

    It has a variance that all classes share, and one more within a class, which is 0 if there are
    no classes.
    """

    shared: float
    within_class: float

    def correlation(self, pairs: Pairs) -> Floats | np.float32:
        """How alike each pair is under this part, before the variances scale it."""
        raise NotImplementedError

    def with_slopes(self, pairs: Pairs) -> list[Floats]:
        """The correlation, and its derivatives by the logs of the part's further parameters."""
        raise NotImplementedError

    def shapes(self, bearing: float) -> list[Floats]:
        """The kinds of support point that it offers an expert, if any.

        Each is a (2, 2) matrix from metres north and east to length scales.
        """
        return []

    def lengths(self) -> dict[str, float]:
        """Its length scales in metres, by the names that a model's summary shows."""
        return {}

    @property
    def variance(self) -> float:
        """What it adds to the variance at one place."""
        return self.shared + self.within_class

    @property
    def is_backbone(self) -> bool:
        """Whether it offers support points however faint it is."""
        return False

    def fitted(self) -> dict[str, float]:
        """The parameters that fitting may change, by name: every number that is not 0."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: each for name, each in values.items() if not isinstance(each, str) and each}

    def derivatives(self, pairs: Pairs) -> tuple[Floats, list[Floats]]:
        """Its covariance, and the derivatives of that by the logs of `fitted`."""
        correlation, *slopes = self.with_slopes(pairs)
        variance = pairs.variance(self.shared, self.within_class)
        by_variances = [correlation * np.float32(self.shared)]
        if self.within_class:
            by_variances.append(correlation * pairs.variance(0, self.within_class))
        return correlation * variance, by_variances + [each * variance for each in slopes]


@dataclass(frozen=True)
class Space(Part):
    """Likeness that fades with distance alike in all directions (Matérn 1/2)."""

    metres: float
    kind: Literal["short", "long"]

    def correlation(self, pairs: Pairs) -> Floats:
        """exp(-distance / metres) for each pair."""
        return _decay(pairs.distance, self.metres)

    def with_slopes(self, pairs: Pairs) -> list[Floats]:
        """The correlation, and its derivative by the log of the length scale."""
        return _with_decay_slope(self.correlation(pairs), pairs, self.metres)

    def shapes(self, bearing: float) -> list[Floats]:
        """One round shape, of this length scale."""
        return [np.eye(2) / self.metres]

    def lengths(self) -> dict[str, float]:
        """The one length scale, named "short" or "long"."""
        return {self.kind: self.metres}

    @property
    def is_backbone(self) -> bool:
        """True for the long range, so that every expert has support points to choose."""
        return self.kind == "long"


@dataclass(frozen=True)
class StreetGrid(Part):
    """Two Matérn 1/2 kernels, drawn out along the two directions of the local streets."""

    along_metres: float
    across_metres: float
    kind: Literal["grid"] = "grid"

    def correlation(self, pairs: Pairs) -> Floats:
        """The sum over the two directions, so 2 for a place with itself."""
        found = []
        for r, across in self._squares(pairs):  # in place, as this is the dearest part
            r += across
            found.append(_decay(np.sqrt(r, out=r), out=r))
        return np.add(found[0], found[1], out=found[0])

    def with_slopes(self, pairs: Pairs) -> list[Floats]:
        """The correlation, and its derivatives by the logs of the two length scales."""
        found = []
        for along, across in self._squares(pairs):
            r = np.sqrt(along + across)
            decay = _decay(r)
            common = decay / (r + np.float32(1e-9))
            found.append((decay, common * along, common * across))
        return list(map(np.add, *found))

    def shapes(self, bearing: float) -> list[Floats]:
        """Two long, narrow shapes: one along the bearing, and one at right angles to it."""
        lengths = np.array([self.along_metres, self.across_metres])
        return [rotation(bearing) / lengths, rotation(bearing) / lengths[::-1]]

    def lengths(self) -> dict[str, float]:
        """The length scales along a street and across it."""
        return {"along": self.along_metres, "across": self.across_metres}

    @property
    def variance(self) -> float:
        """Twice the sum of its variances, as each direction adds them once."""
        return 2 * super().variance

    def _squares(self, pairs: Pairs) -> Iterator[tuple[Floats, Floats]]:
        """For each direction: the squared lengths along it and across it."""
        for along, across in ((pairs.u2, pairs.v2), (pairs.v2, pairs.u2)):
            yield (
                along * np.float32(self.along_metres**-2),
                across * np.float32(self.across_metres**-2),
            )


@dataclass(frozen=True)
class Constant(Part):
    """The mean that a whole leaf has of its own, and that each class has within it."""

    kind: Literal["constant"] = "constant"

    def correlation(self, pairs: Pairs) -> np.float32:
        """1 for every pair, however far apart."""
        return np.float32(1)

    def with_slopes(self, pairs: Pairs) -> list[Floats]:
        """Only a matrix of ones, as it has no parameter but its variances."""
        return [np.ones_like(pairs.distance)]


@dataclass(frozen=True)
class SameStreet(Part):
    """What the pieces of a named street share. It fades, as a name may recur across a country."""

    metres: float
    kind: Literal["street"] = "street"

    def correlation(self, pairs: Pairs) -> Floats:
        """exp(-distance / metres) for a pair on one named street, and 0 for any other."""
        return pairs.on_one_street * _decay(pairs.distance, self.metres)

    def with_slopes(self, pairs: Pairs) -> list[Floats]:
        """The correlation, and its derivative by the log of the length scale."""
        return _with_decay_slope(self.correlation(pairs), pairs, self.metres)

    def lengths(self) -> dict[str, float]:
        """The distance over which a street's likeness fades, named "street"."""
        return {self.kind: self.metres}


def _decay(distance: Floats, length: float = 1, out: Floats | None = None) -> Floats:
    """exp(-distance / length), kept clear of denormal numbers, which are slow."""
    power = np.multiply(distance, np.float32(-_LOG2_E / length), out=out)
    return np.exp2(power.clip(*_POWERS, out=power), out=power)


def _with_decay_slope(correlation: Floats, pairs: Pairs, metres: float) -> list[Floats]:
    return [correlation, correlation * pairs.distance * np.float32(1 / metres)]


AnyPart = Space | StreetGrid | SameStreet | Constant  # stored ones are told apart by their `kind`


def starting_parts(
    spacing_metres: float, has_classes: bool, has_streets: bool
) -> tuple[AnyPart, ...]:
    """The kernel's parts as fitting first takes them, for sites about this far apart.

    Fitting is also drawn back toward these values.
    """
    # A road resembles its own class more than it does its neighbour of another.
    shared, within = (0.4, 1.2) if has_classes else (1, 0)
    return (
        Space(0.15 * shared, 0.15 * within, 1.5 * spacing_metres, "short"),
        Space(0.15 * shared, 0.15 * within, 15 * spacing_metres, "long"),
        StreetGrid(0.03 * shared, 0.03 * within, 8 * spacing_metres, 0.2 * spacing_metres),
        *[SameStreet(0.25, 0, 40 * spacing_metres)] * has_streets,
        Constant(0.15 * shared, 0.15 * within),
    )
