"""Districts, as polygons."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from coordinator.advice import with_options
from coordinator.errors import InputError
from coordinator.tables.columns.positions import read_positions
from coordinator.tables.formats.sources import Opener
from coordinator.tables.layout import Layout

MAX_ZONES = 20_000


def read_zones(path: Path) -> tuple[pd.DataFrame, Any]:
    """Reads a file of districts: its own columns, and each row's polygon in degrees."""
    with with_options():
        sheet = Opener(Layout()).sheet(path)
    if not 0 < len(sheet) <= MAX_ZONES:
        raise InputError(f"{path} has {len(sheet):,} zones; give 1 to {MAX_ZONES:,}")
    try:
        found = read_positions(sheet, Layout())
    except InputError as error:
        cause = str(error).partition("; ")[0]
        raise InputError(
            f"{cause}; --zones takes polygons in degrees, or with their system"
        ) from None
    shapes = shapely.make_valid(np.full(len(sheet), None) if found.shapes is None else found.shapes)
    is_area = shapely.area(shapes) > 0
    if not is_area.any():
        raise InputError(f"{path} has no polygons; --zones takes a file of districts")
    sheet = sheet.without(~is_area, "no polygon")
    shapes = shapely.buffer(shapes[is_area], 0)
    own = sheet.frame[[name for name in sheet.columns if name not in found.columns]]
    return own if own.shape[1] else own.assign(zone=own.index), shapes
