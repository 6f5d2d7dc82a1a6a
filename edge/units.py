"""Lengths of time, and the range of a reading."""

DAY_SECONDS = 86400
DAY_MINUTES = 1440
WEEK_MINUTES = 10080
EPOCH_MINUTE_OF_WEEK = 4320  # 1970 began on a Thursday

# A reading is a whole number of steps, each 10**-decimals of the quantity's unit.
MAX_READING = 2**26
DECIMALS = range(-6, 10)
