"""The strategy `batch`, for all the readings at the cost of one contact a day."""

from edge.strategies import Strategy


class Batch(Strategy):
    """No reading is urgent, so all go with the daily check."""
