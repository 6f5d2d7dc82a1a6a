"""Which files each transit command writes, and how it knows them from a user's.

A network's own links.csv and stations.csv have the names of two outputs, and a GIS user may well
keep a stations.geojson, so a name proves nothing.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from coordinator.errors import InputError
from coordinator.tables.outputs.inputs import reading_own_output, reserve

REPORT = "report.html"
_HEAD_BYTES = 4096


@dataclass(frozen=True)
class Outputs:
    """Lists the files that one command writes, to tell them from a user's."""

    command: str
    tables: Mapping[str, str]  # each file, and the columns that it is known by

    def stranger_in(self, folder: Path) -> Path | None:
        """Return a file that this command would replace or remove and did not write, if any."""
        paths = [folder / name for name in (*self.tables, REPORT)]
        reserve(paths)
        if not self.has_filled(folder):
            _refuse_to_mix(folder)
            return next(filter(Path.exists, paths), None)
        return next((each for each in paths if each.exists() and not self._wrote(each)), None)

    def has_filled(self, folder: Path) -> bool:
        """Tell whether the folder holds any file that this command wrote."""
        telling = [REPORT, *(name for name, columns in self.tables.items() if columns)]
        return any(self._wrote(folder / name) for name in telling)

    def _wrote(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with reading_own_output(), path.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode(errors="replace")
        if path.name == REPORT:
            return f"<title>Leafcast: {self.command}</title>" in head
        columns = head.partition("\n")[0] if path.suffix == ".csv" else head
        return set(self.tables[path.name].split()) <= set(re.findall(r"\w+", columns))


LOADS = Outputs(
    "transit loads",
    {
        "links.csv": "line start_minute load",
        "stations.csv": "sensor_id entries arrivals changes exits",
        "busiest.csv": "line peak_load peak_at",
        "slow.csv": "",
        "boardings.csv": "line station boardings alightings changes",
        "closure.csv": "line before after change",
        "affected.csv": "diverted extra_minutes cut_off",
        "links.geojson": "peak_load peak_at colour",
        "stations.geojson": "station lines boardings alightings changes",
    },
)
COMPARISON = Outputs(
    "transit compare",
    {
        "changes.csv": "line before after change lower upper",
        "boardings.csv": "line boardings_before boardings_after",
        "changes.geojson": "before after change lower upper colour",
    },
)


def _refuse_to_mix(folder: Path) -> None:
    for outputs in (LOADS, COMPARISON):
        if outputs.has_filled(folder):
            raise InputError(
                f"{folder} holds the files of `{outputs.command}`; give -o another folder"
            )
