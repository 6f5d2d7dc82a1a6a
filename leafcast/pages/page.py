"""Puts maps, figures and tables into a template. All text is escaped, and a page is one file."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from coordinator.errors import InputError
from coordinator.plurals import number_of
from coordinator.tables.outputs.atomic import replacing
from coordinator.tables.outputs.inputs import reading_own_output, reserve
from leafcast.formatting import as_cells
from leafcast.pages import webmap


def _image(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()


_TEMPLATES = Environment(
    loader=PackageLoader("leafcast.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"image": _image, "cells": as_cells}
_TEMPLATES.globals |= {
    "number_of": number_of,
    "tile_host": webmap.TILE_HOST,
    "map_style": lambda: webmap.STYLE.read_text("utf-8"),
    "map_scripts": lambda: [path.read_text("utf-8") for path in webmap.SCRIPTS],
}


def reserve_beside(table: Path) -> Path:
    """Reserves and returns the path of the page that goes with a table.

    The user did not name that file, so one that is not a page of Leafcast's raises InputError.
    """
    path = table.with_suffix(".html")
    reserve([path])
    if path != table and path.is_file():
        with reading_own_output(), path.open("rb") as file:
            if b"<title>Leafcast: " not in file.read(2048):
                raise InputError(
                    f"{path} is not Leafcast's, and would be lost; give -o another name"
                )
    return path


@dataclass(frozen=True)
class Page:
    """A finished HTML page, with its scripts, styles and pictures inside it."""

    html: str

    @classmethod
    def render(cls, template: str, **content: object) -> "Page":
        """Fills the template of this name, from templates/ and without its `.html`."""
        return cls(_TEMPLATES.get_template(f"{template}.html").render(content))

    def write(self, path: Path) -> Path:
        """Writes the page completely or not at all, and returns its path."""
        with replacing(path) as staged:
            staged.write_text(self.html, "utf-8")
        return path
