"""The parts that a kernel is the sum of. To add one, write its class and list it below."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from coordinator.arrays import Floats
from coordinator.model.kernels.pairs import Pairs, rotation


@dataclass(frozen=True)
class Part:
    """It has a variance that all classes share, and one more within a class (0 with no classes)."""

    shared: float
    within_class: float

    def correlation(self, pairs: Pairs) -> Floats | np.float32:
        raise NotImplementedError

    def by_lengths(self, pairs: Pairs, by_correlation: Floats) -> list[float]:
        """The chain rule, to the logs of its further parameters."""
        return []

    def shapes(self, bearing: float) -> list[Floats]:
        """For its support points in an expert: matrices from metres north and east to lengths."""
        return []

    def lengths(self) -> dict[str, float]:
        return {}

    @property
    def variance(self) -> float:
        return self.shared + self.within_class

    @property
    def is_backbone(self) -> bool:
        """Whether it offers support points however faint it is."""
        return False

    def fitted(self) -> dict[str, float]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: each for name, each in values.items() if not isinstance(each, str) and each}

    def gradient(self, pairs: Pairs, by_covariance: Floats) -> list[float]:
        """To the logs of `fitted`."""
        weighted = by_covariance * self.correlation(pairs)
        found = [self.shared * weighted.sum()]
        if self.within_class and pairs.same is not None:
            found.append(self.within_class * np.vdot(weighted, pairs.same))
        variance = pairs.variance(self.shared, self.within_class)
        return found + self.by_lengths(pairs, by_covariance * variance)


@dataclass(frozen=True)
class Space(Part):
    """Matérn 1/2."""

    metres: float
    kind: Literal["short", "long"]

    def correlation(self, pairs: Pairs) -> Floats:
        return np.exp(pairs.distance * np.float32(-1 / self.metres))

    def by_lengths(self, pairs: Pairs, by_correlation: Floats) -> list[float]:
        return [np.vdot(by_correlation * self.correlation(pairs), pairs.distance) / self.metres]

    def shapes(self, bearing: float) -> list[Floats]:
        return [np.eye(2) / self.metres]

    def lengths(self) -> dict[str, float]:
        return {self.kind: self.metres}

    @property
    def is_backbone(self) -> bool:
        return self.kind == "long"


@dataclass(frozen=True)
class StreetGrid(Part):
    """Two Matérn 1/2 kernels, drawn out along the two directions of the local streets."""

    along_metres: float
    across_metres: float
    kind: Literal["grid"] = "grid"

    def correlation(self, pairs: Pairs) -> Floats:
        first, second = (np.exp(-r) for _, _, r in self._distances(pairs))
        return first + second

    def by_lengths(self, pairs: Pairs, by_correlation: Floats) -> list[float]:
        found = np.zeros(2)
        for along, across, r in self._distances(pairs):
            common = by_correlation * np.exp(-r) / (r + np.float32(1e-9))
            found += np.vdot(common, along), np.vdot(common, across)
        return found.tolist()

    def shapes(self, bearing: float) -> list[Floats]:
        lengths = np.array([self.along_metres, self.across_metres])
        return [rotation(bearing) / lengths, rotation(bearing) / lengths[::-1]]

    def lengths(self) -> dict[str, float]:
        return {"along": self.along_metres, "across": self.across_metres}

    @property
    def variance(self) -> float:
        return 2 * super().variance

    def _distances(self, pairs: Pairs) -> list[tuple[Floats, Floats, Floats]]:
        """For each direction: the squares along and across, and the distance, in lengths."""
        found = []
        for along, across in ((pairs.u2, pairs.v2), (pairs.v2, pairs.u2)):
            along = along * np.float32(self.along_metres**-2)
            across = across * np.float32(self.across_metres**-2)
            # Past 60 lengths exp gives denormal numbers, which are slow.
            found.append((along, across, np.minimum(np.sqrt(along + across), np.float32(60))))
        return found


@dataclass(frozen=True)
class Constant(Part):
    """The level of a whole leaf."""

    kind: Literal["constant"] = "constant"

    def correlation(self, pairs: Pairs) -> np.float32:
        return np.float32(1)


@dataclass(frozen=True)
class SameStreet(Part):
    """What the pieces of a named street share. It fades, as a name may recur across a country."""

    metres: float
    kind: Literal["street"] = "street"

    def correlation(self, pairs: Pairs) -> Floats:
        return pairs.on_one_street * np.exp(pairs.distance * np.float32(-1 / self.metres))

    def by_lengths(self, pairs: Pairs, by_correlation: Floats) -> list[float]:
        return [np.vdot(by_correlation * self.correlation(pairs), pairs.distance) / self.metres]

    def lengths(self) -> dict[str, float]:
        return {self.kind: self.metres}


AnyPart = Annotated[Space | StreetGrid | SameStreet | Constant, Field(discriminator="kind")]


def starting_parts(
    spacing_metres: float, has_classes: bool, has_streets: bool
) -> tuple[AnyPart, ...]:
    """Fitting starts here, and is drawn back here."""
    # A road resembles its own class more than it does its neighbour of another.
    shared, within = (0.4, 1.2) if has_classes else (1, 0)
    return (
        Space(0.15 * shared, 0.15 * within, 1.5 * spacing_metres, "short"),
        Space(0.15 * shared, 0.15 * within, 15 * spacing_metres, "long"),
        StreetGrid(0.03 * shared, 0.03 * within, 8 * spacing_metres, 0.2 * spacing_metres),
        *[SameStreet(0.25, 0, 40 * spacing_metres)] * has_streets,
        Constant(0.15 * shared, 0.15 * within),
    )
