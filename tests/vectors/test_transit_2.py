"""Transit models of version 2. `python -m tests.vectors.test_transit_2` writes them anew."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.tables.layout import Layout
from coordinator.transit.paths.routing import usable
from leafcast import InputError, TransitModel
from tests.feeds import SATURDAY, Feed, riders

FROZEN = Path(__file__).parent / "v2"
NAMES = ["transit_feed", "transit_paper", "transit_headways"]
JOURNEYS = pd.concat(
    [
        riders("A", "D", 60, minutes=14).assign(count=3),
        riders("A", "D", 10, (22, 24.5), minutes=40),
        riders("A", "D", 20, day=SATURDAY, minutes=16),
        riders("B", "E", 30, minutes=25),
    ]
).fillna({"count": 1})


def answers(model):
    ways = model.paths("A", "E")[["path", "share", "minutes"]]
    loads = model.loads(JOURNEYS).busiest[["line", "from", "to", "load"]]
    minutes = model.predict(JOURNEYS[::8])[["minutes"]]
    return pd.concat([minutes, ways, loads.sort_values(["line", "from", "to"])], ignore_index=True)


def written(folder):
    feed = Feed(folder).stop("x", "Twin").stop("y", "Twin").route("R", route_color="aa0000")
    feed.route("Fun", days="0000011").line("R", "abd", hours=(5, 21)).line("Fun", "acd", 12)
    feed.line("Owl", "axycbd", 20, (20, 26), hop=8).trip("G", "fe", 0, key="g")
    feed.add(
        "frequencies", trip_id="g", start_time="05:00:00", end_time="25:00:00", headway_secs=480
    )
    feed.add("calendar_dates", service_id="Fun", date=20250611, exception_type=1)
    feed.add("transfers", from_stop_id="d", to_stop_id="f", transfer_type=2, min_transfer_time=120)
    feed.add("transfers", from_stop_id="c", to_stop_id="c", transfer_type=3)
    for start in range(420, 900, 30):
        feed.trip("R", "bd", start, block_id=start).trip("G", "de", start + 5, block_id=start)
    plan = feed.network().plan
    rows = [
        ("L", "A", "B", "", 3),
        ("L", "B", "D", "one", 6),
        ("L", "B", "E", "two", 6),
        ("M", "A", "D", "", 9),
    ]
    links = pd.DataFrame(rows, columns=["line", "from", "to", "branch", "headway"])
    headways = TransitModel.fit(JOURNEYS, links.assign(minutes=5), plan.stations)
    return [feed.model(JOURNEYS), feed.model(JOURNEYS, paper=True), headways]


@pytest.mark.parametrize("name", NAMES)
def test_a_model_gives_the_same_answers_before_and_after_it_is_saved_again(name, tmp_path):
    TransitModel.load(FROZEN / f"{name}.leafcast").save(tmp_path / "again")
    for path in (FROZEN / f"{name}.leafcast", tmp_path / "again"):
        found, frozen = answers(TransitModel.load(path)), pd.read_csv(FROZEN / f"{name}.csv")
        pd.testing.assert_frame_equal(found, frozen, check_dtype=False, atol=0.011)


@pytest.mark.parametrize("name", ["transit_feed", "transit_headways"])
def test_every_stored_path_is_found_again(name):
    model = TransitModel.load(FROZEN / f"{name}.leafcast").model_
    paths = usable(model.records(JOURNEYS, Layout(), True), model.network, True)[2]
    assert np.sort(paths.key).tolist() == model.law.path_keys.tolist()


def test_a_model_without_its_timetable_is_damaged(tmp_path):
    with (
        zipfile.ZipFile(FROZEN / "transit_feed.leafcast") as whole,
        zipfile.ZipFile(tmp_path / "model", "w") as part,
    ):
        for name in whole.namelist():
            if not name.startswith("timetable"):
                part.writestr(name, whole.read(name))
    with pytest.raises(InputError, match="damaged"):
        TransitModel.load(tmp_path / "model")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for name, model in zip(NAMES, written(folder), strict=True):
            model.save(FROZEN / f"{name}.leafcast")
            answers(model).to_csv(FROZEN / f"{name}.csv", index=False)
