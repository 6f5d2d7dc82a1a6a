"""Classes of values, and their colours. Lightness orders them, so the colour-blind can too."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

Ramp = Literal["amount", "doubt", "lack"]
MOST_CLASSES = 6
# Their palest ends would vanish on the ground. With "lack", the least is the darkest.
_RAMPS = {
    "amount": ("plasma", 0.88, 0.0),
    "doubt": ("viridis", 0.88, 0.0),
    "lack": ("plasma", 0.0, 0.88),
}
_SIGNED = ("#123f7d", "#3f88c5", "#9cc5e3", "#d4d4d0", "#f0ae62", "#cc6316", "#7a2c05")
_ROUND = np.array([1, 1.5, 2, 3, 5, 7, 10])
_SAMPLE = 200_000
_SKEWED = 8  # where the highest are so many times the lowest and most are low, classes go by ratio


@dataclass(frozen=True)
class Scale:
    """The breaks that divide values into classes, and each class's colour and width."""

    breaks: list[float]  # a value on one belongs to the class above
    colours: list[str]  # one more
    weights: list[float]  # from 0 to 1: how wide a class is drawn, and how far on top

    @classmethod
    def of(cls, values: ArrayLike, ramp: Ramp = "amount", decimals: int = 0) -> "Scale":
        """Returns a scale for these values, with round breaks that outliers do not move."""
        known = _known(values)
        low, middle, high = np.quantile(known, [0.03, 0.5, 0.99])
        least = max(low, high / 60, 10.0**-decimals)
        steps = MaxNLocator(MOST_CLASSES, steps=[1, 2, 5, 10]).tick_values(low, high)
        inner = np.unique(np.round(steps, decimals))
        inner = inner[(low < inner) & (inner <= high)][: MOST_CLASSES - 1]
        if low >= 0 and high > _SKEWED * least and (middle < 0.35 * high or len(inner) < 3):
            wanted = np.geomspace(least, high, MOST_CLASSES + 1)[1:-1]
            return cls.at(sorted({_rounded(each) for each in wanted}), ramp)
        return cls.at(inner.tolist() or [round(float(high), decimals)], ramp)

    @classmethod
    def at(cls, breaks: list[float], ramp: Ramp = "amount") -> "Scale":
        """Returns a scale with these breaks, and colours spaced evenly along a ramp."""
        name, first, last = _RAMPS[ramp]
        shares = np.linspace(0, 1, len(breaks) + 1)
        colours = [to_hex(colormaps[name](first + (last - first) * each)) for each in shares]
        return cls(breaks, colours, (1 - shares if ramp == "lack" else shares).tolist())

    @classmethod
    def signed(cls, values: ArrayLike) -> "Scale":
        """Returns a scale for values around zero: blue below it, and orange above."""
        sizes = np.abs(_known(values))
        top = _rounded(float(np.quantile(sizes[sizes > 0], 0.9)) if sizes.any() else 1)
        above = [_rounded(top / 6), _rounded(top / 2.2), top]
        return cls.around([-each for each in reversed(above)] + above)

    @classmethod
    def around(cls, breaks: list[float]) -> "Scale":
        """Returns a blue and orange scale of six breaks, and grey between the middle two."""
        return cls(breaks, list(_SIGNED), np.abs(np.linspace(-1, 1, len(_SIGNED))).tolist())


def _known(values: ArrayLike) -> "np.ndarray":
    flat = np.ravel(values)
    if len(flat) > _SAMPLE:
        flat = np.random.default_rng(0).choice(flat, _SAMPLE)
    known = flat[np.isfinite(flat)].astype(float)
    return known if len(known) else np.zeros(1)


def _rounded(value: float) -> float:
    options = _ROUND * 10 ** np.floor(np.log10(value))
    return float(f"{options[np.abs(np.log(options / value)).argmin()]:.2g}")
