"""A list of gateways: any table with a position in each row."""

import pandas as pd

from coordinator.errors import InputError
from coordinator.tables.columns.places import Places
from coordinator.tables.formats.sources import Opener, Source
from coordinator.tables.layout import Layout


def read_gateways(source: Source) -> pd.DataFrame:
    """The `lat` and `lon` of each LoRaWAN gateway. A row with no position is refused."""
    sheet = Opener(Layout()).sheet(source)
    if not len(sheet):
        raise InputError(f"{sheet.source} lists no gateway; add a row with its lat and lon")
    places = Places(sheet, Layout())
    table = places.table[["lat", "lon"]]
    if (is_lost := table.isna().any(axis=1).to_numpy() | places.nowhere).any():
        raise sheet.error(is_lost, sheet.columns[0], "has no position; give its lat and lon")
    return table.reset_index(drop=True)
