"""The bytes that may be allocated between two collections."""

# As main.py sets it. That keeps what lasts packed together, and leaves room for an expert.
TIGHT = 4096
# For loading and measuring, of which tight collecting would take a quarter. The gaps that this
# leaves are filled by what a contact loads.
ROOMY = 32768
