import re
from pathlib import Path

import pandas as pd
import pytest

from coordinator.fleet.programs import Unavailable
from tests import samples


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
