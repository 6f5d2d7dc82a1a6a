"""Tables as people read them, on a terminal or a page."""

import math

import pandas as pd

_FORMS = {
    "smse": "{:.3f}",
    "percent_rmse": "{:.0f}%",
    "typical_percent": "{:.1f}%",
    "counted_share": "{:.0%}",
    "delivered": "{:.1%}",
    "coverage": "{:.1%}",
    "within_geh_5": "{:.1%}",
    "gain": "{:.2%}",
    "total_gain": "{:.1%}",
    "share": "{:.1%}",
    "occupancy": "{:.0%}",
    "lat": "{:.5f}",
    "lon": "{:.5f}",
    "battery_volts": "{:.2f}",
}


def as_cells(table: pd.DataFrame) -> tuple[list[str], list[list[str]], list[bool]]:
    """The header, the rows, and which columns hold numbers."""
    numeric = [kind.kind in "iuf" for kind in table.dtypes]
    columns = [[_cell(str(name), value) for value in table[name]] for name in table]
    return list(map(str, table.columns)), [list(row) for row in zip(*columns, strict=True)], numeric


def _cell(name: str, value: object) -> str:
    if pd.isna(value):
        return "-"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if value == math.inf:
        return "no limit"
    if name in _FORMS:
        return _FORMS[name].format(value)
    return f"{value:,.0f}" if abs(value) >= 100 or value == round(value) else f"{value:.3g}"
