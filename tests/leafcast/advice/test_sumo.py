"""Advice about SUMO's files, on a made-up run: one street, 200 m long."""

from pathlib import Path

import pandas as pd
import pytest

from tests.leafcast.advice.following import follows, note, refusal

IMPORT = "import city.net.xml edges.xml -o out.csv"
UTM = "+proj=utm +zone=33 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"
NET = """<net><location netOffset="-390000,-5820000" projParameter="{}"/>
<edge id="7" from="a" to="b"><lane id="7_0" speed="14" length="200" shape="0,0 200,0"/></edge>
<edge id="-7" from="b" to="a"><lane id="-7_0" speed="14" length="200" shape="200,0 0,0"/></edge>
<junction id="a" x="0" y="0"/> <junction id="b" x="200" y="0"/></net>"""


def write_output(seconds=600, ids=("all",)):
    """Twelve intervals. The first id counts 3 and 4 vehicles in each, and the second twice that."""
    intervals = (
        f'<interval id="{name}" begin="{seconds * i}" end="{seconds * (i + 1)}">'
        f'<edge id="7" entered="{3 * times}" departed="0"/>'
        f'<edge id="-7" entered="{4 * times}" departed="0"/></interval>'
        for times, name in enumerate(ids, 1)
        for i in range(12)
    )
    Path("edges.xml").write_text(f"<meandata>{''.join(intervals)}</meandata>")


def imported():
    return pd.read_csv("out.csv", parse_dates=["time"])


@pytest.fixture(autouse=True)
def _files(leafcast):
    Path("city.net.xml").write_text(NET.format(UTM))
    write_output()


@follows("has no projection; give --origin", "--origin is {}")
def test_a_network_is_given_its_place(leafcast):
    Path("city.net.xml").write_text(NET.format("!"))
    refusal(leafcast, IMPORT).retry("--origin 48,11")
    assert imported()["lat"][0] == pytest.approx(48)
    told = refusal(leafcast, IMPORT, "--origin", "Berlin")
    told.retry("--origin", told.find(r"such as (\S+)"))
    assert imported()["lat"][0] == pytest.approx(52.52)


@follows("so --origin is not used", "so --roads-crs is not used")
def test_a_projection_needs_no_other_option(leafcast):
    for option, value in (("--origin", "48,11"), ("--roads-crs", "EPSG:25833")):
        command = "import edges.xml --roads city.net.xml -o out.csv"
        told = note(leafcast, f"{option} is not used", command, option, value)
        with_it = imported()
        told.retry(without=option)
        pd.testing.assert_frame_equal(imported(), with_it)
        assert with_it["lat"][0] == pytest.approx(52.52, abs=0.01)


@follows("--start is no local time", "--start moves it")
def test_the_start_is_written_as_shown(leafcast):
    told = refusal(leafcast, IMPORT, "--start", "monday")
    for start in told.find(r"as (\S+) or '(.*)'"):
        told.retry(["--start", start])
        assert imported()["time"][0] == pd.Timestamp(start)
    note(leafcast, "second 0", IMPORT).retry("--start 2025-03-04")
    assert imported()["time"][0] == pd.Timestamp("2025-03-04")


@follows("sumo/counts.py: --mean keeps them apart")
def test_directions_are_kept_apart(leafcast):
    note(leafcast, "two directions", IMPORT).retry("--mean")
    assert imported().groupby("sensor_id")["value"].mean().to_dict() == {7: 3, -7: 4}


@follows("sumo/counts.py: sum them with --per")
def test_seconds_are_summed_to_minutes_where_they_can_be(leafcast):
    write_output(seconds=90)
    told = note(leafcast, "whole minutes", IMPORT)
    told.retry(told.given("--per"))
    assert imported()["value"].tolist() == [14] * 6
    write_output(seconds=70)
    assert "--per" not in note(leafcast, "whole minutes", IMPORT).text


@follows("choose one of the ids", "no id '{}' for --sheet")
def test_an_id_is_chosen(leafcast):
    write_output(ids=("cars", "all"))
    for told in (refusal(leafcast, IMPORT), refusal(leafcast, IMPORT, "--sheet", "buses")):
        for name, vehicles in zip(told.find(r"(?:ids|has) (\w+), (\w+)"), (7, 14), strict=True):
            told.retry("--sheet", name)
            assert set(imported()["value"]) == {vehicles}
