"""Every command and Python block of the guides runs, in order, on the generated examples."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from coordinator.fleet.brokers.mosquitto import free_port
from sim.scenario.file import read_scenario
from tests import interpreters
from tests.conftest import ROOT

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_runs(guide, leafcast, broker):
    leafcast("examples -o tour")
    ports = {usual: str(free_port()) for usual in ("1883", "8080")}
    tools = [Path(sys.executable).parent, interpreters.micropython().parent, os.environ["PATH"]]
    options = {
        "cwd": "tour",
        "text": True,
        "env": os.environ | {"PATH": os.pathsep.join(map(str, tools))},
    }
    text = re.sub("1883|8080", lambda port: ports[port[0]], guide.read_text())
    blocks = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "python"}
    with ExitStack() as running:
        for language, code in blocks:
            if "# in a second terminal" in code:
                process = running.enter_context(
                    subprocess.Popen(
                        ["bash", "-c", f"exec {code}"], stdout=subprocess.PIPE, **options
                    )
                )
                running.callback(process.send_signal, signal.SIGINT)
                assert "Listening" in process.stdout.readline()
                continue
            command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, capture_output=True, **options)
            assert done.returncode == 0, code + done.stdout + done.stderr


def test_the_docs_link_only_to_what_exists():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_example_scenario_is_valid():
    assert len(read_scenario(ROOT / "examples" / "bad_week.toml").settings()) == 6
