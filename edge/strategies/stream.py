"""The strategy `stream`, for the freshest readings at the cost of a contact for each."""

from edge.strategies import Strategy


class Stream(Strategy):
    """Sends each reading at once."""

    usual_share = 1.0

    def judge(self, state: bytes, minute: int, value: int) -> tuple[bool, bytes]:
        """Call every reading urgent."""
        return True, state
