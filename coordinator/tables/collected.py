"""The columns that `collect` adds to a counts table."""

SOURCE = "source"
REPORTED = "reported"  # the node sent this reading
IMPLIED = "implied"  # the node confirmed that its reading was within the tolerance of this
UNCONFIRMED = "unconfirmed"  # sent, in a period with a report missing: true, but no fair sample
AT_LEAST, AT_MOST = "at_least", "at_most"  # empty where every reading is sent
