from edge.strategies import Strategy


class Stream(Strategy):
    """Sends each reading at once."""

    def judge(self, state: bytes, minute: int, value: int) -> tuple[bool, bytes]:
        return True, state
