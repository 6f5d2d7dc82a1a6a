"""Training on what a `surprise` fleet collected."""

import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.evaluation.metrics import smse
from coordinator.model.training import train
from tests import samples
from tests.bench import Bench

WEEK = pd.Timedelta(days=7)


def collect(model, counts, first_week, weeks):
    """What a node at each site reports of these weeks."""
    tables = []
    for _, site in counts.groupby("sensor_id"):
        bench = Bench("surprise", site=site.iloc[0], tolerance_geh=3)
        bench.utc = bench.start = samples.MONDAY_UTC + (first_week - 3) * 7 * 86400
        bench.readings = site["value"].astype(int).tolist()[168 * first_week :][: 168 * weeks]
        bench.deploy(model)
        bench.run(168 * weeks + 25)
        tables.append(bench.table())
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def counts():
    return samples.hourly(sites=6, days=7 * 13)


@pytest.fixture(scope="module")
def first(counts):
    return train(counts[counts["time"] < samples.FIRST_DAY + 3 * WEEK])


def test_three_rounds_on_collected_counts_alone_do_not_drift(counts, first):
    asked, model = counts[counts["time"] >= samples.FIRST_DAY + 12 * WEEK], first
    for round_ in range(3):
        table = collect(model, counts, 3 + 3 * round_, 3)
        assert (table["source"] == "implied").mean() > 0.75
        model = train(table)
    before, after = (each.predict(asked) for each in (first, model))
    assert smse(after["mean"], asked["value"]) < 1.25 * smse(before["mean"], asked["value"])
    assert after["mean"].sum() == pytest.approx(asked["value"].sum(), rel=0.03)
    assert 0.85 < asked["value"].between(after["lower"], after["upper"]).mean() < 0.97


def test_implied_values_count_only_through_their_bounds(counts, first):
    table = collect(first, counts, 3, 1)
    implied = table["source"] == "implied"
    truth = table.merge(counts, on=["sensor_id", "time"])["value_y"]
    assert truth.between(table["at_least"], table["at_most"]).all()
    assert (
        train(table.assign(value=np.where(implied, 7, table["value"]))).experts
        == train(table).experts
    )
    with pytest.raises(InputError, match="no measurements"):
        train(table.drop(columns="at_least"))


def test_surprises_without_their_period_are_no_sample(counts, first):
    history = counts[counts["time"] < samples.FIRST_DAY + 3 * WEEK]
    spikes = counts.drop(history.index)[:100].assign(value=9999, source="unconfirmed")
    assert train(pd.concat([history, spikes])).experts == first.experts
