"""Time: weekly profiles, and the weights that each counted site gives them."""

from array import array

from edge.expert.interval import Interval
from edge.units import WEEK_MINUTES
from edge.wire import Reader

PROFILE_BITS = 7
UNSEEN_WIDENING = 4


def position_name(lat_e6: int, lon_e6: int) -> str:
    """Return the name that a site has in counts with no sensor_id."""
    return "%d,%d" % (lat_e6, lon_e6)


class Week:
    """The usual week, in which a place's value is the sum of weight * profile(time).

    Profiles have a knot for every `stride` intervals, and are straight between knots.
    """

    def __init__(self, reader: Reader, non_negative: bool) -> None:
        self.interval_minutes, self.stride, self.profile_count = reader.integers(3)
        self.by_position, self.site_shift, site_count = reader.integers(3)
        if self.interval_minutes < 1 or self.stride < 1 or not 0 <= self.site_shift < 32:
            raise ValueError("damaged")
        self.knots = WEEK_MINUTES // (self.interval_minutes * self.stride)
        self.profiles = reader.take(self.knots * self.profile_count)  # each value + 128
        self.unseen = reader.sized()  # a bit for each knot that no count fell on; empty for none
        self.sites = reader.keys(site_count)
        self.site_widths = reader.shorts(site_count)
        self.site_weights = array("h", reader.take(2 * site_count * self.profile_count))
        self.site_interval = Interval(reader, non_negative)
        if not self.knots or len(self.unseen) not in (0, (self.knots + 7) // 8):
            raise ValueError("damaged")

    def site_row(self, site: str | None, lat_e6: int, lon_e6: int) -> int:
        """Return a counted site's row in this expert, or -1 for any other place."""
        from edge.expert.covariates import name_key  # a wake does without that module

        name = position_name(lat_e6, lon_e6) if self.by_position else site
        return -1 if name is None else self.sites.get(name_key(str(name).strip()), -1)

    def weights_of(self, row: int) -> list[int]:
        """Return the weight that the site in this row gives each profile."""
        start = row * self.profile_count
        return [self.site_weights[start + i] << self.site_shift for i in range(self.profile_count)]

    def value(self, weights: list[int], minute_of_week: int) -> int:
        """Return the usual value, in the expert's units, of a place with these weights."""
        span = 2 * self.stride
        # In half intervals, counted from the middle of the first knot.
        place = 2 * (minute_of_week // self.interval_minutes) + 1 - self.stride
        knot, part = place // span, place % span
        total = self._at_knot(weights, knot)
        if part:
            total += (self._at_knot(weights, knot + 1) - total) * part // span
        return total

    def widening(self, minute_of_week: int) -> int:
        """Return the factor on the interval's width: above 1 at times that were never counted."""
        knot = minute_of_week // (self.interval_minutes * self.stride) % self.knots
        return UNSEEN_WIDENING if self.unseen and self.unseen[knot >> 3] >> (knot & 7) & 1 else 1

    def _at_knot(self, weights: list[int], knot: int) -> int:
        profiles = self.profiles
        at = knot % self.knots * self.profile_count
        total = 0
        for weight in weights:
            total += weight * (profiles[at] - 128)
            at += 1
        return total >> PROFILE_BITS
