"""A node's two charts, empty. static/charts.js fills their sources."""

from bokeh.models import (
    BasicTickFormatter,
    ColumnDataSource,
    DatetimeAxis,
    DatetimeTickFormatter,
    Grid,
    HoverTool,
    Line,
    LinearAxis,
    Plot,
    Range1d,
    Scatter,
    VArea,
)

from leafcast.pages.webmap.points import BLUE

_INK, _FAINT = "#22303c", "#e6ebef"


def readings() -> Plot:
    """Returns the chart of readings, as dots over the expected mean and its 90% interval.

    Each row of its source is one interval, with NaN for what that lacks.
    """
    source = _source("lower", "mean", "upper", "expected", "value", "marker", "fill", "edge")
    plot = _plot(260)
    plot.add_glyph(
        source, VArea(x="time", y1="lower", y2="upper", fill_color=BLUE, fill_alpha=0.18)
    )
    plot.add_glyph(source, Line(x="time", y="mean", line_color=BLUE))
    dots = Scatter(x="time", y="value", marker="marker", fill_color="fill", line_color="edge")
    dots.name = "dots"
    plot.add_glyph(source, dots)
    return _with_hover(plot, source, "@note", "@expected")


def battery() -> Plot:
    """Returns the chart of the battery's volts over time."""
    source = _source("volts")
    plot = _plot(150)
    plot.add_glyph(source, Line(x="time", y="volts", line_color=_INK))
    plot.add_glyph(source, Scatter(x="time", y="volts", size=3, fill_color=_INK, line_color=None))
    return _with_hover(plot, source, "@note")


def _source(*columns: str) -> ColumnDataSource:
    """Returns an empty source with these columns, and those that both charts have.

    `time` is the fleet's wall clock, and `anchor` the height at which to show the note.
    """
    names = ("time", "when", "note", "anchor", *columns)
    return ColumnDataSource({name: [] for name in names}, name="rows")


def _plot(height: int) -> Plot:
    """Returns bare axes that take no drag and no wheel, so that a finger scrolls the page."""
    plot = Plot(
        x_range=Range1d(),
        y_range=Range1d(),
        height=height,
        sizing_mode="stretch_width",
        toolbar_location=None,
        outline_line_color=None,
        min_border_right=22,
        context_menu=None,
    )
    dates = DatetimeTickFormatter(
        minutes="%H:%M", hourmin="%H:%M", hours="%H:%M", days="%e %b", months="%b %Y", context=None
    )
    below = DatetimeAxis(formatter=dates)
    left = LinearAxis(formatter=BasicTickFormatter(use_scientific=False))
    for axis in (below, left):
        axis.update(axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None)
        axis.update(major_label_text_font_size="12px", major_label_text_color=_INK)
        axis.ticker.desired_num_ticks = 4
    plot.add_layout(below, "below")
    plot.add_layout(left, "left")
    plot.add_layout(Grid(dimension=0, axis=below, grid_line_color=_FAINT))
    plot.add_layout(Grid(dimension=1, axis=left, grid_line_color=_FAINT))
    return plot


def _with_hover(plot: Plot, source: ColumnDataSource, *lines: str) -> Plot:
    unseen = plot.add_glyph(source, Line(x="time", y="anchor", line_alpha=0))
    tooltips = [("", line) for line in ("@when", *lines)]
    plot.add_tools(
        HoverTool(renderers=[unseen], tooltips=tooltips, mode="vline", attachment="vertical")
    )
    return plot
