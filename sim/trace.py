"""The events of a run, for those who ask for them."""

import pandas as pd

from coordinator.errors import InputError

MAX_EVENTS = 5_000_000
_COLUMNS = {
    "time": float,
    "node_id": "str",
    "event": "str",
    "result": "str",
    "seconds": float,
    "bytes": "Int64",
    "spreading_factor": "Int64",
    "channel": "Int64",
    "gateway": "Int64",
}


class Trace:
    """Gathers the rows of events.csv, up to MAX_EVENTS of them."""

    def __init__(self) -> None:
        self._rows: list[tuple[object, ...]] = []

    def add(self, *cells: object) -> None:
        """Records one event. `cells` fill the first columns, and the rest stay empty."""
        self._rows.append(cells + (None,) * (len(_COLUMNS) - len(cells)))
        check_size(len(self._rows))

    def table(self) -> pd.DataFrame:
        """Returns the events in the order of their recording, with `time` as a UTC timestamp."""
        table = pd.DataFrame(self._rows, columns=list(_COLUMNS)).astype(_COLUMNS)
        micros = (table["time"] * 1e6).round().astype("int64")
        return table.assign(time=pd.to_datetime(micros, unit="us", utc=True))


def check_size(events: int) -> None:
    """Raises InputError if a trace of so many events is over the limit."""
    if events > MAX_EVENTS:
        raise InputError(
            f"the trace has over {MAX_EVENTS:,} events, the limit; trace fewer days or settings"
        )
