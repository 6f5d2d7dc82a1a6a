"""The strategy `batch`, for all the readings at the cost of one contact a day."""

from edge.strategies import Strategy


class Batch(Strategy):
    """Calls no reading urgent, so that all go with the daily check."""
