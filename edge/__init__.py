"""All that a node decides. One source for boards and the simulator; it does no I/O of its own."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from edge.expert.decoder import Expert
    from edge.node import Node

__all__ = ["Expert", "Node"]


def __getattr__(name: str) -> object:
    """Load `Expert` or `Node` on first use, as most programs on a board need only one of them."""
    home = "expert.decoder" if name == "Expert" else name.lower()
    try:
        # MicroPython asks here for submodules too, and gives up if that fails.
        module = __import__("edge." + home, None, None, ("",))
    except ImportError:
        raise AttributeError(name)
    return getattr(module, name) if name in __all__ else module
