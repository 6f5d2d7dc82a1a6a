"""A strategy of your own: copy this beside fleet.toml, and name it in reporting.strategy."""

from edge.protocol.manifest import Settings
from edge.site import Site
from edge.strategies import Strategy

BUSY_PER_HOUR = 100  # an empty road at night is no jam
JAMMED = b"J"


class JamAlarm(Strategy):
    """Reports at once when a jam begins or ends. Other readings go with the daily check."""

    usual_share = 0.02

    def __init__(self, site: Site, settings: Settings) -> None:
        self._site = site
        self._busy = BUSY_PER_HOUR * settings.interval_minutes // 60

    def judge(self, state: bytes, minute: int, value: int) -> tuple[bool, bytes]:
        """Call a reading urgent if it starts or ends a jam: under a third of a busy usual flow."""
        usual = self._site.usual(minute)[0]
        after = JAMMED if usual >= self._busy and 3 * value < usual else b""
        return after != state, after
