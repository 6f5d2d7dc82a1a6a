"""A legend as a QGIS style (QML), in colours that the colour-blind can tell apart."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from coordinator.tables.outputs.legend import Band, Legend

_AMOUNTS, _CHANGES = "viridis", "RdYlBu"  # the latter has no grey in its middle
_PALEST = 0.92  # the end of viridis is lost on white
_GREY, _INK = "170,170,170,255", "50,50,50,255"
_POINT_MM, _LINE_MM = (1.6, 4.2), (0.3, 1.5)  # of the least and the greatest class
_UNCROWDED = (300, 5000)  # points, and lines; with more, each is drawn smaller
_SMALLEST = 0.4
_NO_FIGURE = -1e30


class _Pen(NamedTuple):
    dimension: int
    scale: float


def style(legend: Legend | None, dimension: int, places: int) -> str:
    """The QML text that draws a layer by this legend, or all in grey without one.

    `dimension` is 0, 1 or 2 for points, lines or polygons. With many `places`, each is drawn
    smaller.
    """
    room = (_UNCROWDED[dimension > 0] / max(places, 1)) ** 0.25
    pen = _Pen(dimension, min(max(room, _SMALLEST), 1))
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="graduatedSymbol" if legend else "singleSymbol")
    symbols = SubElement(renderer, "symbols")
    if legend:
        _graduate(renderer, symbols, legend, pen)
    else:
        symbols.append(_symbol("0", pen, _GREY, 0))
    SubElement(root, "layerGeometryType").text = str(dimension)
    return tostring(root, "unicode")


def _graduate(renderer: Element, symbols: Element, legend: Legend, pen: _Pen) -> None:
    field = '"{}"'.format(legend.column.replace('"', '""'))
    classes = [(each, _colour(each.position, legend.is_change)) for each in legend.bands]
    shown = legend.column if re.fullmatch(r"\w+", legend.column) else field
    if legend.has_gaps:  # QGIS draws no row that is in no class
        shown = f"coalesce(try({field} * 1), {_NO_FIGURE})"  # the product fails for infinity
        classes.append((Band(2 * _NO_FIGURE, _NO_FIGURE / 2, "No figure", 0), _GREY))
    renderer.attrib |= {"attr": shown, "graduatedMethod": "GraduatedColor", "enableorderby": "1"}
    ranges = SubElement(renderer, "ranges")
    for number, (band, colour) in enumerate(classes):
        ends = {"lower": repr(band.lower), "upper": repr(band.upper)}
        SubElement(ranges, "range", ends, label=band.label, symbol=str(number), render="true")
        symbols.append(_symbol(str(number), pen, colour, abs(band.position)))
    # The greatest are drawn last, on top.
    order = SubElement(SubElement(renderer, "orderby"), "orderByClause", asc="1", nullsFirst="1")
    order.text = f"abs({field})" if legend.is_change else field


def _colour(position: float, is_change: bool) -> str:
    """More is darker; a rise is red."""
    from matplotlib import colormaps

    name, at = (
        (_CHANGES, 0.5 - 0.45 * position) if is_change else (_AMOUNTS, _PALEST * (1 - position))
    )
    return ",".join(map(str, colormaps[name](at, bytes=True)))


def _symbol(name: str, pen: _Pen, colour: str, weight: float) -> Element:
    def millimetres(least: float, greatest: float) -> str:
        return f"{pen.scale * (least + (greatest - least) * weight**1.5):.2f}"

    outlined = {"color": colour, "outline_color": _INK, "outline_width": "0.1"}
    if pen.dimension == 0 and pen.scale < 0.6:  # so small a dot would be all outline
        outlined["outline_color"] = colour
    line = {"line_color": colour, "line_width": millimetres(*_LINE_MM)}
    kind, layer_class, options = (
        ("marker", "SimpleMarker", outlined | {"name": "circle", "size": millimetres(*_POINT_MM)}),
        ("line", "SimpleLine", line | {"capstyle": "round", "joinstyle": "round"}),
        ("fill", "SimpleFill", outlined),
    )[pen.dimension]
    symbol = Element("symbol", name=name, type=kind, alpha="1", clip_to_extent="1")
    layer = SubElement(symbol, "layer", {"class": layer_class, "enabled": "1", "pass": "0"})
    listed = SubElement(layer, "Option", type="Map")
    for option, value in options.items():
        SubElement(listed, "Option", name=option, value=value, type="QString")
    return symbol
