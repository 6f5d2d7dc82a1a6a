from edge.strategies import Strategy


class Silent(Strategy):
    """Sends no reading unasked."""

    withholds = True
