from edge.strategies import Strategy


class Batch(Strategy):
    """No reading is urgent, so all go with the daily check."""
