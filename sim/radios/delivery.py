"""How many of a node's scheduled reports are heard at the first try."""

from enum import Enum, auto

_OVERDUE = 1.25  # times the time between checks


class Fate(Enum):
    """Whether the reports of one contact were heard, were lost, or did not exist.

    Its reports are the frames before the link's first flush.
    """

    NONE = auto()
    HEARD = auto()
    LOST = auto()


class Delivery:
    """Counts one node's reports: those `scheduled`, and those `heard` at the first try.

    Each urgent reading is a report, and so is a check that has other readings to tell.
    """

    def __init__(self, start: float, end: float, check_seconds: float) -> None:
        self._start, self._end, self._check_seconds = start, end, check_seconds
        self._counted_at = start
        self.scheduled = self.heard = 0

    def add_contact(self, now: float, urgent: int, fate: Fate, is_retry: bool) -> None:
        """Counts the reports of a contact that ended at the UTC second `now`.

        `urgent` readings have come since the last contact. Only the newest can be on time.
        """
        is_overdue = now - self._counted_at > _OVERDUE * self._check_seconds
        is_check = is_overdue or (fate is not Fate.NONE and not is_retry)
        if urgent or (is_check and self._start <= now < self._end):
            self.scheduled += urgent or 1
            self.heard += fate is Fate.HEARD
            self._counted_at = now
