import pytest

from tests import nodes
from tests.updates import HOOK, hook


@pytest.fixture
def hooked_node(leafcast, fleet):
    """The folder n0, with a hook that prints `old`."""
    HOOK.write_text(hook("old"))
    nodes.configure(hook=HOOK.name, ssid="city", password="")
    leafcast("flash one --node n0 --to n0")
