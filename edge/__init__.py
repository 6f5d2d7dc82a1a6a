"""All that a node decides. One source for boards and the simulator; it does no I/O of its own."""

from edge.expert import Expert

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.node import Node

__all__ = ["Expert", "Node"]


def __getattr__(name: str) -> object:
    """Loads Node on first use: a board that only predicts spends no heap on the protocol."""
    try:
        # MicroPython asks here for submodules too, and gives up if that fails.
        module = __import__("edge." + name.lower(), None, None, ("Node",))
    except ImportError:
        raise AttributeError(name)
    return module.Node if name == "Node" else module
