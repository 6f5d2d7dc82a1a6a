"""The second half of an update's trial: one wake with no error, which reads the offer again."""

import recovery

from edge.release import CURRENT
from firmware import faults, loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from edge.node import Node
    from edge.parts import Link, Sensor
    from firmware.boards import Board


def run() -> str:
    """Do the trial's wake, and return the verdict: "pass", or "error" or "link" and the reason."""
    trial = _Trial()
    faults.watchers.append(trial.note)
    loop.run(trial.wake)
    if trial.error:
        return "error " + trial.error
    if trial.link_error or not trial.has_read_offer:
        return "link " + (trial.link_error or "the broker does not hold its offer")
    return "pass"


class _Trial:
    def __init__(self) -> None:
        self.error = self.link_error = ""
        self.has_read_offer = False
        self._offer = b""

    def note(self, part: str, error: BaseException) -> None:
        if part == "link":
            self.link_error = str(error)
        elif not (self.error or _is_outgoing(part)):
            name = "strategy" if "." in part else part
            self.error = "%s: %s" % (name, recovery.describe(error))

    def wake(self, node: "Node", board: "Board", sensor: "Sensor", config: "Any") -> None:
        node.is_on_trial, node.updater = True, self._keep_offer
        node.check_now()
        node.wake()
        if node.storage.size(CURRENT) and not node.release:
            raise ValueError("the release does not load")
        board.feed_watchdog()
        from firmware.updates import probes

        self.has_read_offer = probes.is_own_offer(node, config["board"], self._offer)
        if config["sensor"]["kind"].endswith(".py") or not board.own_sensor:
            probes.try_sensor(node, sensor, keeps_count=not board.stays_awake)
        probes.try_meter(node)
        if config["sensor"]["hook"]:
            probes.try_hook(node)
        probes.try_strategies(node, board, recovery.new_modules())
        # The next start reports the verdict, and may be able to take a release that was refused.
        node.state.lasting.refused = b""
        node.check_now()
        node.state.save()

    def _keep_offer(self, node: "Node", link: "Link", frame: bytes) -> bool:
        self._offer = frame
        return True


def _is_outgoing(part: str) -> bool:
    """Return whether only the old release has this strategy, whose faults then do not count."""
    if not part.startswith("edge.strategies."):
        return False
    from edge.protocol.updates import entries

    with open("data/listing", "rb") as file:
        return not any(path.startswith(part.replace(".", "/")) for path, _ in entries(file.read))
