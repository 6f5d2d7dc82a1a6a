import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.programs import Unavailable
from tests import samples
from tests.conftest import ROOT


def scores(ran):
    return map(
        float,
        re.search(r"nodes: ([\d.]+) \(mean of the 20 nearest sites: ([\d.]+)", ran.out).groups(),
    )


def test_the_demo_goes_through_mosquitto_and_writes_its_report(leafcast, broker, browse):
    ran = leafcast("demo -o out")
    ours, neighbours = scores(ran)
    assert ours < neighbours
    assert re.search(r"through Mosquitto: (\d+) of \1 ", ran.out)
    summary = pd.read_csv("out/summary.csv", index_col="strategy")
    assert summary["readings_sent"].tolist() == [0, summary["readings"]["stream"]]
    assert summary["battery_days"]["silent"] > summary["battery_days"]["stream"]
    page = browse("out/report.html")
    assert "generated city" in page.inner_text("body")
    assert page.locator("img").count() == 1


def test_without_a_broker_the_demo_says_so_and_gives_the_same_figures(
    leafcast, broker, monkeypatch
):
    samples.city_sites().to_csv("counts.csv", index=False)
    leafcast("demo --counts counts.csv -o with")

    def unavailable(*_):
        raise Unavailable("mosquitto is not on PATH")

    monkeypatch.setattr("coordinator.fleet.brokers.mosquitto.program", unavailable)
    ran = leafcast("demo --counts counts.csv -o without")
    assert "runs without a broker" in ran.err
    assert Path("with/summary.csv").read_text() == Path("without/summary.csv").read_text()


@pytest.mark.parametrize(
    "counts", [lambda: samples.field(1), lambda: samples.field(9).assign(value=4), samples.history]
)
def test_the_demo_takes_any_counts(leafcast, counts):
    counts().to_csv("counts.csv", index=False)
    assert "Held-out SMSE" in leafcast("demo --counts counts.csv --no-broker").out


def test_the_nodes_beat_the_nearest_sites_in_toronto(leafcast, open_data):
    ours, neighbours = scores(
        leafcast("demo --no-broker --counts", open_data / "counts/toronto_midblock_volume.csv.gz")
    )
    assert ours < neighbours


def test_the_wheel_holds_all_that_the_demo_and_flash_need(tmp_path):
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            tmp_path / "site",
            ROOT,
        ],
        check=True,
    )
    samples.field(60).to_csv(tmp_path / "counts.csv", index=False)
    script = """
import edge, firmware, sim
from leafcast.cli import run
assert all("/site/" in each.__file__ for each in (edge, firmware, sim))
assert run("demo --counts counts.csv --no-broker".split()) == 0
assert run("train counts.csv -o m".split()) == 0
assert run("flash m --node leaf-0 --to n".split()) == 0
"""
    subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        check=True,
    )
    assert (tmp_path / "demo/report.html").exists()
    assert (tmp_path / "n/edge/expert/kernel/viper.py").exists()
