"""Holds a strategy to its contract: on invented readings beforehand, and at each replay."""

from typing import cast

from edge import Expert
from edge.protocol.manifest import Manifest, Settings
from edge.site import Site
from edge.strategies import STATE_BYTES, Strategy

Implied = tuple[int, int, int, int]  # minute, expected, at least, at most

_MONDAY = 28_401_120  # 1 January 2024, in minutes
_DAY = (20, 8, 0, 5, 30, 150, 520, 900, 840, 600, 540, 560) * 2
_PERCENTAGES = (100, 103, 96, 100, 300, 280, 100, 99, 10, 0, 0, 60, 100, 125, 80, 101, 100)
_READINGS = {
    _MONDAY + 60 * hour: _DAY[hour % 24] * _PERCENTAGES[hour % len(_PERCENTAGES)] // 100
    for hour in range(96)
}
_SETTINGS = Settings("", 50, False, 0, 60, 60, 0, 86400, 0)
_LARGEST = 2**62  # that the store holds


class _InventedSite(Site):
    def __init__(self) -> None:
        super().__init__(Manifest(0, _SETTINGS, (0, 0), "", [], [0], []), cast(Expert, None), [])

    def prediction(self, utc: int, steps: int) -> tuple[float, float, float]:
        return steps, steps / 2, steps * 2

    def _steps(self, start: int) -> int:
        return _DAY[start // 60 % 24]


def replayed(
    strategy: Strategy, state: bytes, minutes: range, sent: dict[int, int]
) -> list[Implied]:
    """Returns what a strategy implies for each of these minutes whose reading was not sent.

    Raises ValueError unless it gives sound bounds for just those minutes.
    """
    rows = list(strategy.replay(state, minutes, dict(sent)) or ())
    if [row[0] for row in rows] != [minute for minute in minutes if minute not in sent]:
        raise ValueError("`replay` must give a row for each minute that is not in `sent`, in order")
    for row in rows:
        is_whole = len(row) == 4 and isinstance(sum(row), int)
        if not (is_whole and -_LARGEST < row[2] <= row[1] <= row[3] < _LARGEST):
            raise ValueError(
                f"`replay` gave {row}; it must give integers: the minute, the expected value, "
                "a bound below that and one above"
            )
    return rows


def try_out(kind: type[Strategy]) -> None:
    """Runs both halves of a strategy on four days of hourly counts, to see that they agree.

    Raises ValueError for a breach of the contract, or whatever the strategy itself raises.
    """
    if not (isinstance(kind.usual_share, int | float) and 0 <= kind.usual_share <= 1):
        raise ValueError("`usual_share` must be a number from 0 to 1")
    kept, state, states, sent = kind(_InventedSite(), _SETTINGS), b"", {}, {}
    for minute, value in _READINGS.items():
        states[minute] = state
        verdict = _judged(kept, state, minute, value)
        # A node judges each reading twice, and may be built anew in between.
        if verdict != _judged(kind(_InventedSite(), _SETTINGS), state, minute, value):
            raise ValueError("`judge` gave two answers for one reading; keep all memory in `state`")
        urgent, state = verdict
        if urgent:
            sent[minute] = value
    for start in list(states)[::24] if kept.has_tolerance else ():
        minutes = range(start, max(states) + 1, 60)
        within = {minute: value for minute, value in sent.items() if minute >= start}
        for minute, _, low, high in replayed(kept, states[start], minutes, within):
            if not low <= _READINGS[minute] <= high:
                raise ValueError(
                    f"`judge` withheld a reading of {_READINGS[minute]}, which `replay` puts "
                    f"between {low} and {high}; make the two agree"
                )


def _judged(strategy: Strategy, state: bytes, minute: int, value: int) -> tuple[bool, bytes]:
    match verdict := cast(object, strategy.judge(state, minute, value)):
        case (0 | 1 as urgent, bytes(after)) if len(after) <= STATE_BYTES:
            return bool(urgent), after
        case (0 | 1, bytes(after)):
            raise ValueError(f"its state has {len(after)} bytes; keep it to {STATE_BYTES}")
    raise ValueError(f"`judge` gave {verdict!r:.60}; it must give True or False, and bytes")
