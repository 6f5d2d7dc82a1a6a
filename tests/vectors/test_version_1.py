"""Files that Leafcast 0.1.0 wrote from generated counts, with the answers that it gave."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.model.format import storage
from edge import Expert
from leafcast import TransitModel
from tests import samples

FROZEN = Path(__file__).parent / "v1"
ANSWERS = ["mean", "lower", "upper"]


@pytest.mark.parametrize(
    ("name", "is_count"), [("hourly", True), ("signed", False), ("paper", False)]
)
def test_a_model_gives_the_same_answers_before_and_after_it_is_saved_again(
    name, is_count, tmp_path
):
    table = pd.read_csv(FROZEN / f"{name}.csv")
    if "time" in table:
        table["time"] = pd.to_datetime(table["time"])
    storage.save(storage.load(FROZEN / f"{name}.leafcast"), tmp_path / "again")
    for model in map(storage.load, (FROZEN / f"{name}.leafcast", tmp_path / "again")):
        np.testing.assert_allclose(model.predict(table)[ANSWERS], table[ANSWERS], rtol=1e-9)
        assert model.quantity.is_count == is_count


def test_an_expert_gives_the_same_answers():
    table = pd.read_csv(FROZEN / "hourly.csv", parse_dates=["time"])
    expert = Expert((FROZEN / "hourly.expert").read_bytes())
    queries = samples.edge_arguments(storage.load(FROZEN / "hourly.leafcast"), table)
    np.testing.assert_allclose([expert.predict(*each) for each in queries], table[ANSWERS])


@pytest.mark.parametrize("name", ["transit", "transit_gtfs", "transit_paper"])
def test_a_transit_model_gives_the_same_answers_before_and_after_it_is_saved_again(name, tmp_path):
    table = pd.read_csv(FROZEN / f"{name}.csv")
    journeys = table[["day", "origin", "destination", "entry_minute", "exit_minute"]]
    TransitModel.load(FROZEN / f"{name}.leafcast").save(tmp_path / "again")
    for path in (FROZEN / f"{name}.leafcast", tmp_path / "again"):
        assert TransitModel.load(path).predict(journeys)["minutes"].equals(table["minutes"])


@pytest.mark.parametrize("name", ["transit_gtfs", "transit_paper"])
def test_a_transit_model_gives_the_same_loads(name):
    journeys, loads = (pd.read_csv(FROZEN / f"{name}{end}.csv") for end in ("", "_loads"))
    found = TransitModel.load(FROZEN / f"{name}.leafcast").loads(journeys.drop(columns="minutes"))
    pd.testing.assert_frame_equal(found.links[list(loads)], loads, check_dtype=False, atol=2e-4)
