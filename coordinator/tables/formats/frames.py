"""Tables whose columns have types: Parquet files and data frames."""

import json
from pathlib import Path

import pandas as pd

from coordinator.errors import InputError
from coordinator.tables.formats import archives
from coordinator.tables.sheet import GEOMETRY, Sheet, check_width, unique_names, with_lists_as_text

_MAX_PARQUET_CELLS = 500_000_000


def read_parquet(source: str, path: Path) -> Sheet:
    """Reads a Parquet file as a sheet, with its geometry if it is GeoParquet."""
    import pyarrow
    import shapely
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(path)
        meta = file.metadata
        check_width(source, meta.num_columns)
        if meta.num_rows * meta.num_columns > _MAX_PARQUET_CELLS:
            raise InputError(f"{source} has over {_MAX_PARQUET_CELLS:,} cells, the limit; split it")
        size = sum(meta.row_group(i).total_byte_size for i in range(meta.num_row_groups))
        archives.check_size(source, path.stat().st_size, size)
        frame = file.read().to_pandas()
    except (pyarrow.ArrowException, OSError):
        raise InputError(f"{source} is damaged or is no Parquet file; download it again") from None
    frame = frame.reset_index(drop=not any(frame.index.names))
    if b"geo" not in (meta.metadata or {}):
        return from_frame(source, frame)
    geo = json.loads(meta.metadata[b"geo"])
    column = geo["primary_column"]
    frame[GEOMETRY] = shapely.from_wkb(frame.pop(column), on_invalid="ignore")
    crs = geo["columns"][column].get("crs")
    return from_frame(source, frame, json.dumps(crs) if crs else None)


def from_frame(source: str, frame: pd.DataFrame, crs: str | None = None) -> Sheet:
    """A data frame as a sheet, with distinct column names and rows numbered from 1."""
    titles = unique_names(name if name == GEOMETRY else str(name).strip() for name in frame.columns)
    frame = frame.set_axis(titles, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Sheet(source, with_lists_as_text(frame), crs=crs)
