"""The strategy `silent`, for nodes that predict and keep their readings to themselves."""

from edge.strategies import Strategy


class Silent(Strategy):
    """Sends no reading unasked."""

    withholds = True
