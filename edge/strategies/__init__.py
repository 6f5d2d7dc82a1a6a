"""Which readings a node reports. Each strategy is a class in the module of its name."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.protocol.manifest import Settings
    from edge.site import Site

NAMES = ("silent", "surprise", "stream", "batch", "delta")
STATE_BYTES = 4
FAILED = 2  # a board's verdict where a user's `judge` raised: urgent, and beyond any replay


class Strategy:
    """Decides which readings a node reports at once. Subclass it for a rule of your own.

    It has both halves: `judge` runs on the node, and `replay` at the coordinator. Its only memory
    is its state: up to four bytes that nothing else reads, empty at first. Values are whole steps
    of the sensor's resolution. This one reports high readings at once, and the others later:

        class Peak(Strategy):
            def judge(self, state, minute, value):
                return value > 900, state
    """

    withholds = False  # whether readings stay on the node until a user asks for them
    has_tolerance = False  # whether one that is not urgent is left implied, and not sent later
    usual_share = 0.0  # of readings that are urgent, for planning a radio's allowance
    uses_expert = False  # then board and host must compute the expert alike, to the last bit

    def __init__(self, site: "Site", settings: "Settings") -> None:
        """Keep what the rule needs: `site.usual(minute)[0]` is the expert's value, in steps."""

    def judge(self, state: bytes, minute: int, value: int) -> tuple[int, bytes]:
        """Return whether a reading is urgent, and the state for the next call.

        `value` is the reading of the interval that starts at `minute`, in UTC since 1970.
        """
        return False, state

    def replay(
        self, state: bytes, minutes: range, sent: dict[int, int]
    ) -> list[tuple[int, int, int, int]]:
        """Return (minute, expected, at least, at most) for each of `minutes` that was not sent.

        Only a strategy with `has_tolerance` needs this. `state` is that before the first of
        `minutes`, and `sent` has the urgent readings by their minute.
        """
        return []


def strategy_class(name: str) -> "type[Strategy]":
    """Return the strategy of a name, or raise ValueError. A user's name ends in a digest."""
    if name not in NAMES and name[-7:-6] != "_":
        raise ValueError("unknown strategy")
    try:
        module = __import__("edge.strategies." + name, None, None, ("",))
        found: type[Strategy] = getattr(module, name[0].upper() + name[1:])
    except (ImportError, AttributeError):
        raise ValueError("unknown strategy")
    return found
