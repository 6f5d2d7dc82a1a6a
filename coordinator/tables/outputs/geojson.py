"""Writes GeoJSON, with a line for each feature."""

import json
from pathlib import Path

import shapely

from coordinator.tables.outputs.content import Content


def write_geojson(content: Content, path: Path) -> None:
    rounded = shapely.transform(content.shapes, lambda xy: xy.round(7))
    rows = json.loads(
        content.table.to_json(
            orient="records",
            date_format="iso",
            date_unit="s",
            double_precision=15,
            default_handler=str,
        )
    )
    features = ",\n".join(
        f'{{"type":"Feature","properties":{json.dumps(row, ensure_ascii=False)},'
        f'"geometry":{geometry or "null"}}}'
        for row, geometry in zip(rows, shapely.to_geojson(rounded), strict=True)
    )
    path.write_text(f'{{"type":"FeatureCollection","features":[\n{features}\n]}}\n', "utf-8")
