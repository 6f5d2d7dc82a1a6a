"""Whether roads are OpenStreetMap's, whose licence asks for a credit on every map of them."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from coordinator.tables import names
from coordinator.tables.sumo.elements import is_xml

_COLUMNS = {"highway", "osmid", "osmwayid", "fclass", "othertags"}
# netconvert lists its inputs and its types of edge first.
_IN_SUMO, _SUMO_HEAD_BYTES = (b"<osm-files", b'"highway.'), 200_000


def has_osm_columns(columns: Iterable[object]) -> bool:
    """Whether any column has a name that exports of OpenStreetMap use, such as `highway`."""
    return any(names.plain(str(name)) in _COLUMNS for name in columns)


def is_osm_file(path: Path) -> bool:
    """Whether a file is an extract of OpenStreetMap, or a SUMO network built from one."""
    if not is_xml(path):
        return bool({".osm", ".pbf"} & set(map(str.lower, path.suffixes)))
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        head = file.read(_SUMO_HEAD_BYTES)
    return any(sign in head for sign in _IN_SUMO)
