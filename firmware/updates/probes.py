"""Uses what a trial's one wake may have left idle. Each part notes its own faults."""

from edge.installed import running
from edge.log import Log
from edge.meter import Meter
from edge.protocol.updates import read_offer
from edge.state import State
from edge.strategies import strategy_class
from edge.units import MAX_READING

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from edge.node import Node
    from edge.parts import Sensor
    from firmware.boards import Board

_STRATEGIES, _OF_A_USER = "edge.strategies.", "_code"
_INTERVALS_JUDGED = 24


class _Blank:
    """A storage that holds nothing, and a sensor that counts nothing."""

    def __getattr__(self, name: str) -> "Any":
        return lambda *_: [] if name == "names" else 0


def is_own_offer(node: "Node", board: int, frame: bytes) -> bool:
    """Return whether the frame is the signed offer of the update on trial, or of a later one."""
    offer = read_offer(node.signer, board, frame)
    return offer is not None and offer.number >= running(node.storage)[0]


def try_sensor(node: "Node", sensor: "Sensor", keeps_count: bool) -> None:
    """Read the sensor once. Its count joins the next reading, if it kept on through the restart."""
    passing = node.state.passing
    began, passing.read_at = passing.read_at, 0  # as in any reading, in case of a reset
    node.state.remember()
    try:
        reading = sensor.read()
    except OSError:
        return
    if not node.release or node.release.settings.is_level:
        passing.read_at = began
        return
    count = MAX_READING if reading is None else node.release.settings.steps(reading)
    if keeps_count and abs(count) < MAX_READING:
        passing.read_at, passing.carried = began, passing.carried + count
    else:
        passing.read_at, passing.carried = node.keeper.now(), 0


def try_meter(node: "Node") -> None:
    """Take an invented reading into a log that is not kept, as a trial falls between real ones."""
    if node.release:
        now, blank = node.keeper.now(), _Blank()
        state = State(blank)
        state.passing.read_at, log = now - node.release.settings.interval_seconds, Log(blank, state)
        Meter(node.release, state, log, node.keeper, blank, None).measure(now)
        log.flush()


def try_hook(node: "Node") -> None:
    """Call the hook once more for the present interval, leaving the node's corrections alone."""
    if not (node.release and node.meter):
        return
    settings, passing = node.release.settings, node.state.passing
    start, own = settings.start_before(node.keeper.now()), passing.own
    last = list(node.log.between(start // 60 - settings.interval_minutes, start // 60))
    node.meter.predict(start, last[-1][4] if last else None)
    passing.own = own


def try_strategies(node: "Node", board: "Board", new_modules: "Iterable[str]") -> None:
    """Have each new strategy judge multiples of the expert's values, as no release names it yet."""
    if not node.release:
        return
    site, settings = node.release.site, node.release.settings
    first = settings.start_before(node.keeper.now()) // 60
    for module in new_modules:
        if module.startswith(_STRATEGIES) and module.endswith(_OF_A_USER):
            name = module[len(_STRATEGIES) : -len(_OF_A_USER)]
            strategy, state = strategy_class(name)(site, settings), b""
            for interval in range(_INTERVALS_JUDGED):
                board.feed_watchdog()
                minute = first + interval * settings.interval_minutes
                state = strategy.judge(state, minute, site.usual(minute)[0] * (interval % 4))[1]
