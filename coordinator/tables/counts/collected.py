"""The columns that `collect` adds to a counts table."""

SOURCE = "source"
REPORTED = "reported"  # the node sent this reading
IMPLIED = "implied"  # the node confirmed that its reading was within the tolerance of this
UNCONFIRMED = "unconfirmed"  # sent, in a period with a report missing: true, but no fair sample
AT_LEAST, AT_MOST = "at_least", "at_most"  # empty where every reading is sent
# As the sensor gave it, where its interval was off. `value` is then scaled to the whole one.
RAW_VALUE, RAW_START, RAW_SECONDS = "raw_value", "raw_start", "raw_seconds"
REHEARSAL = "rehearsal"  # only in a table of rehearsed readings
