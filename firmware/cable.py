"""Prints a stopped node's log for `leafcast collect --port`, as the frames that it would send."""

from binascii import hexlify

from edge.clock import NEVER
from edge.contact import status_fields
from edge.protocol import reports
from edge.reporter import exact_frames
from firmware.boards import this_board
from firmware.loop import build, read_config
from firmware.sensors import NoSensor

_FRAME_BYTES = 250
_SURE_TO_SECONDS = 900


class Cable:
    """The node on this board, opened with no sensor or link so that a computer can read it."""

    def __init__(self) -> None:
        config = read_config()
        self._board = this_board(config)
        self._node = build(config, self._board, NoSensor())
        self._is_rehearsal = config["rehearsal"]

    def dump(self, utc: int) -> None:
        """Print the node's time, its status and its whole log, with each frame in hex.

        `utc` is the computer's time. It dates the readings of a board that reaches no time server.
        """
        node = self._node
        is_timed = self._board.has_radio and node.keeper.now() < node.keeper.sure_until(
            _SURE_TO_SECONDS
        )
        if not (self._is_rehearsal or is_timed):
            node.take_time(utc)
        node.log.flush()
        node.state.save()
        self._board.hand_over()
        print("utc", node.keeper.now())
        print("frame", hexlify(reports.status(status_fields(node))).decode())
        if node.state.lasting.born:
            for frame, _ in exact_frames(node.log, 0, node.log.end(), _FRAME_BYTES, NEVER):
                print("frame", hexlify(frame).decode())
        print("end")
