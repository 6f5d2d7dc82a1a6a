"""The rows that --where keeps."""

from collections.abc import Sequence

from coordinator.errors import InputError
from coordinator.tables.sheet import Sheet


def select(sheet: Sheet, conditions: Sequence[str]) -> Sheet:
    """The rows that meet these conditions, each of the form `COL=VALUE`.

    Values for one column are alternatives, and their case does not matter.
    """
    wanted: dict[str, list[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"--where takes COL=VALUE, not '{condition}'")
        wanted.setdefault(sheet.need(name, "--where"), []).append(value.strip())
    for column, values in wanted.items():
        text = sheet.text(column)
        matches = text.str.casefold().isin([each.casefold() for each in values]).to_numpy(bool)
        if not matches.any():
            present = ", ".join(text.unique()[:6])
            raise InputError(f"{sheet.source}: no row has {column}={values[0]}; it has {present}")
        sheet = sheet.without(~matches, f"another {column} than {' or '.join(values)}")
    return sheet
