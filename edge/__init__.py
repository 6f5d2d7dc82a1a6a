"""All that a node decides. One source for boards and the simulator; it does no I/O of its own."""

from edge.expert import Expert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.node import Node

__all__ = ["Expert", "Node"]


def __getattr__(name: str) -> object:
    # A board that only predicts does not spend heap on the protocol.
    if name == "Node":
        from edge.node import Node

        return Node
    raise AttributeError(name)
