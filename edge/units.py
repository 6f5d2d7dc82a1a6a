"""Lengths of time, and the range of a reading."""

HOUR_SECONDS = 3600
DAY_SECONDS = 86400
DAY_MINUTES = 1440
WEEK_MINUTES = 10080
EPOCH_MINUTE_OF_WEEK = 4320  # 1970 began on a Thursday
NO_WIDENING = 32 * 1461  # of the year's widths: 32nds, between knots in quarter days
SIGMAS = 1.645  # either side, for 90%
CLOCK_SET_AFTER = 300_000_000  # a clock that was never set counts up from near 0

# A reading is a whole number of steps, each 10**-decimals of the quantity's unit.
MAX_READING = 2**26
FEWEST_DECIMALS, MOST_DECIMALS = -6, 9
