"""The colours and the blank figure that the pages' charts share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, FAINT, ACCENT = "#22303c", "#b9c3cb", "#d9480f"


def new_figure(height: float = 3.8, width: float = 6.4) -> tuple[Figure, Axes]:
    """Returns a figure of this size in inches, and its axes, without a top or right border."""
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
