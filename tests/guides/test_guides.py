"""Each guide runs on the generated examples, shows what is printed, and finds the truth."""

from pathlib import Path

import pytest

from sim.scenario.file import read_scenario
from tests.conftest import ROOT
from tests.guides import truths
from tests.guides.following import following

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_holds(guide, leafcast, broker, monkeypatch):
    text = guide.read_text("utf-8")
    assert all(f"```{language}\n" in text for language in ("sh", "python", "text"))
    leafcast("examples -o tour")
    monkeypatch.chdir("tour")
    with following(text, Path.cwd()):
        getattr(truths, guide.stem)()


def test_the_example_scenario_is_valid():
    assert len(read_scenario(ROOT / "examples" / "bad_week.toml").settings()) == 6
