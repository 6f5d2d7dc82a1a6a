import numpy as np
import pandas as pd
import pytest

from coordinator.model.format.encoding import sections_of
from coordinator.model.retraining import retrain
from coordinator.model.time.amendments import MOST_BYTES
from coordinator.model.training import train
from edge.expert.decoder import LEVEL, WEEK
from tests import samples


def changed(old, new):
    """The bytes that differ, by section, over all experts."""
    found = {}
    for before, after in zip(old.experts, new.experts, strict=True):
        for tag, ours in sections_of(before).items():
            theirs = sections_of(after)[tag]
            if size := sum(a != b for a, b in zip(ours[::-1], theirs[::-1], strict=False)):
                found[tag] = max(found.get(tag, 0), size)
    return found


def error(model, rows):
    return np.sqrt(((model.predict(rows)["mean"] - rows["value"]) ** 2).mean())


def since(counts, days, until):
    day = (counts["time"] - samples.FIRST_DAY).dt.days
    return counts[(day >= days) & (day < until)]


@pytest.mark.parametrize("kind", ["yearly", "temperatures"])
def test_a_change_of_level_is_followed_as_well_as_by_new_experts_in_few_bytes(kind):
    counts, old = getattr(samples, kind)(), samples.model(kind)
    shifted = counts["value"] * 1.15 if kind == "yearly" else counts["value"] + 3
    counts = counts.assign(
        value=counts["value"].mask(counts["time"] > old.timing.last_time, shifted)
    )
    known, coming = samples.until(counts, 441), since(counts, 441, 448)
    new, whole = retrain(old, known), train(known, like=old)
    assert LEVEL in changed(old, new)
    assert sum(changed(old, new).values()) < MOST_BYTES + 100
    for rows in (coming, coming.drop(columns="sensor_id")):
        assert error(new, rows) < 1.1 * error(whole, rows)
    assert error(new, coming) < error(old, coming)


def test_one_sites_new_rush_hour_is_learnt_in_weekly_steps():
    counts = samples.hourly(sites=8, days=63)
    old = model = train(samples.until(counts, 28))
    is_busier = (counts["sensor_id"] == "S0002") & (counts["time"].dt.hour == 13)
    is_busier &= counts["time"] > old.timing.last_time
    counts = counts.assign(value=counts["value"].mask(is_busier, counts["value"] * 1.6))
    tags = set()
    for days in (35, 42, 49, 56):
        before, model = model, retrain(model, samples.until(counts, days))
        assert sum(changed(before, model).values()) < MOST_BYTES + 100
        assert max(map(len, model.experts)) <= model.options["max_bytes"]
        tags |= {*changed(before, model)}
    coming = since(counts[is_busier], 56, 63)
    assert tags == {LEVEL, WEEK}
    assert error(model, coming) < 0.6 * error(old, coming)


def test_a_new_site_that_is_unlike_the_guess_gets_a_new_expert():
    counts = samples.hourly(sites=8, days=42)
    is_new = counts["sensor_id"] == "S0003"
    counts = counts.assign(value=counts["value"].mask(is_new, counts["value"] * 8))
    old = train(samples.until(counts[~is_new], 28))
    new = retrain(old, counts[~is_new | (counts["time"] > pd.Timestamp(old.timing.last_time))])
    assert error(new, counts[is_new]) < 0.5 * error(old, counts[is_new])


def test_a_site_that_the_new_counts_lack_keeps_its_level():
    counts = samples.hourly(sites=12, days=63)
    day = (counts["time"] - samples.FIRST_DAY).dt.days
    counts = counts.assign(value=counts["value"].mask(day >= 28, counts["value"] * 1.5))
    old = retrain(train(samples.until(counts, 28)), samples.until(counts, 42))
    is_dead = counts["sensor_id"] == "S0005"
    new, coming = retrain(old, since(counts[~is_dead], 42, 56)), since(counts[is_dead], 56, 63)
    assert new.experts != old.experts
    answers = [model.predict(coming)["mean"].mean() for model in (old, new)]
    assert answers[1] == pytest.approx(answers[0], rel=0.03)
