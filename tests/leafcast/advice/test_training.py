"""Advice about the options of `train`."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.model.format import storage
from tests import avenues, samples
from tests.leafcast.advice.following import follows, note, refusal

TRAIN = "train counts.csv -o model --workers 1"


def write(counts, name="counts.csv"):
    counts.to_csv(name, index=False)


def trained():
    return storage.load(Path("model"))


def old():
    """A copy of the model, as that will be written again."""
    return shutil.copy("model", "old")


def fortnight(sites=6):
    return samples.hourly(sites=sites, days=14, minutes=360)


@pytest.fixture(autouse=True)
def town(leafcast):
    town = avenues.avenues(6, 6).rename(columns={"highway": "road_class"})
    avenues.write_roads(town)
    avenues.write_counts(town, "road_class")
    return town


@follows("--children is {}", "--tau is {}", "--length-scale is {}")
def test_both_ends_of_the_papers_ranges_are_taken(leafcast):
    for option in ("--children", "--tau", "--length-scale"):
        told = refusal(leafcast, TRAIN, "--paper", option, 0)
        for end in told.range():
            told.retry(option, end)
            assert trained().options[option[2:].replace("-", "_")] == float(end)


@follows("--experts is {}", "--max-bytes is {}")
def test_the_limits_of_a_models_size_are_taken(leafcast):
    told = refusal(leafcast, TRAIN, "--experts", 0)
    told.retry("--experts", told.find(r"at least (\d+)"))
    assert len(trained().experts) == 1
    told = refusal(leafcast, TRAIN, "--max-bytes", 10)
    for end in told.range():
        told.retry("--max-bytes", end)
        assert len(trained().experts[0]) <= int(end) == trained().options["max_bytes"]


@follows("--{} belongs to the published algorithm")
def test_an_option_of_the_paper_gets_paper_or_goes(leafcast):
    told = refusal(leafcast, TRAIN, "--length-scale", 300)
    told.retry("--paper")
    assert trained().is_paper
    told.retry(without=told.find(r"(--\S+) belongs"))
    assert not trained().is_paper


@follows("--paper takes no")
def test_what_the_paper_does_not_take_is_left_out(leafcast):
    leafcast(TRAIN)
    options = "--experts 1 --max-bytes 900 --covariate road_class --roads roads.geojson"
    told = refusal(leafcast, f"{TRAIN} --paper {options} --from {old()}")
    told.retry(without=told.find("takes no (.*);").replace(",", "").replace(" or ", " "))
    assert trained().is_paper


@follows("is too small for this model")
def test_the_size_that_is_named_is_enough(leafcast):
    counts, names = samples.history(), [f"kind{i}" for i in range(8)]
    write(counts.assign(**{name: counts["sensor_id"] + name for name in names}))
    told = refusal(leafcast, TRAIN, "--max-bytes=192", *(f"--covariate={name}" for name in names))
    size = int(told.find(r"use (\d+) or more"))
    told.retry("--max-bytes", size)
    assert (len(trained().covariates), max(map(len, trained().experts)) <= size) == (8, True)
    assert "fewer covariates" in told.text
    leafcast(TRAIN, "--max-bytes=192")


@follows("a higher --max-bytes keeps")
def test_more_bytes_keep_more_classes_up_to_the_limit(leafcast):
    counts = samples.field(140)
    write(counts.assign(kind=[f"k{i % 40}" for i in range(140)]))
    note(leafcast, "rarest", TRAIN, "--covariate=kind", "--max-bytes=400").retry("--max-bytes 4000")
    assert len(trained().codings[0].classes) == 40
    write(counts.assign(kind=[f"k{i % 70}" for i in range(140)]))
    at_limit = note(leafcast, "rarest", TRAIN, "--covariate=kind", "--max-bytes=4000")
    assert "--max-bytes" not in at_limit.text


@follows("is not used; add --covariate", ", and leave out --from")
def test_an_unused_road_class_is_used(leafcast):
    for options, without in (("", ""), ("--from old", "--from")):
        for way in ("--covariate", "--roads"):
            leafcast(TRAIN)
            old()
            told = note(leafcast, "is not used", f"{TRAIN} {options}")
            added = told.given(way) if way == "--covariate" else "--roads roads.geojson"
            told.retry(added, without=without)
            assert "road_class" in trained().covariates


@follows("--from keeps the model's experts")
@pytest.mark.parametrize(
    "option", ["--experts 3", "--covariate road_class", "--roads roads.geojson"]
)
def test_what_from_keeps_is_left_out(leafcast, option):
    leafcast(TRAIN)
    told = refusal(leafcast, f"{TRAIN} --from {old()} {option}")
    assert option.split()[0] in told.text
    assert "of 1 expert improved" in told.retry(without=option.split()[0]).out


@follows("--from takes a default model")
def test_a_paper_model_is_trained_afresh(leafcast):
    leafcast(TRAIN, "--paper")
    refusal(leafcast, TRAIN, "--from", old()).retry("--paper", without="--from")
    assert trained().is_paper


@follows("no count lies in the area of the --from", "differ from the --from model's")
def test_counts_that_do_not_fit_the_model_are_trained_afresh(leafcast, town):
    times = pd.DataFrame({"time": pd.date_range("2025-05-05", periods=14)})
    for counts in (samples.field(30), town[["lat", "lon", "value"]].merge(times, "cross")):
        avenues.write_counts(town)
        leafcast(TRAIN)
        write(counts)
        refusal(leafcast, TRAIN, "--from", old()).retry(without="--from")
        assert trained().predict(counts)["mean"].notna().all()


@follows("the --from model knows the seasons")
def test_the_earlier_counts_keep_the_seasons(leafcast, saved):
    counts = samples.until(samples.yearly(), 450)
    write(earlier := samples.until(counts, 420), "earlier.csv")
    write(counts.drop(earlier.index))
    refusal(leafcast, TRAIN, "--from", saved("yearly")).retry("earlier.csv")
    assert trained().timing.has_year


@follows("--holidays knows no country", "--holidays knows no region")
def test_holidays_are_named_as_shown(leafcast):
    write(fortnight())
    Path("dates.csv").write_text("date\n2025-05-08\n")
    told = refusal(leafcast, TRAIN, "--holidays", "Narnia")
    for choice in (*told.find(r"such as (\S+) or (\S+), a file of dates, or (\S+)"), "dates.csv"):
        told.retry("--holidays", choice)
        assert trained().timing.calendar.name == choice
    told = refusal(leafcast, TRAIN, "--holidays", "DE-Mecklenburg")
    told.retry("--holidays", "DE-" + told.find("nearest is '(.*)'"))
    assert trained().timing.calendar.name == "DE-MV"


@follows("no holidays are known")
def test_a_file_gives_the_holidays_of_a_place_that_has_none(leafcast, monkeypatch):
    monkeypatch.setattr("holidays.list_supported_countries", dict)
    write(fortnight())
    Path("dates.csv").write_text("date\n2025-05-08\n")
    told = note(leafcast, "no holidays", TRAIN)
    files = {"FILE": "dates.csv"}
    assert "no holidays" not in told.run("counts.csv", "-o model", instead=files).err
    assert trained().timing.calendar.name == "dates.csv"
    periods = "--before 2025-05-05:2025-05-11 --after 2025-05-12:2025-05-18"
    for which, options in ((1, "-o check"), (2, periods)):
        ran = told.run("counts.csv", "--holidays dates.csv", options, which=which)
        assert "no holidays" not in ran.err


@follows("holidays are left out")
def test_more_bytes_make_room_for_holidays(leafcast):
    write(fortnight())
    write(pd.DataFrame({"date": pd.date_range("2025-05-06", periods=40, freq="3D")}), "dates.csv")
    told = note(leafcast, "holidays are left", TRAIN, "--holidays=dates.csv", "--max-bytes=256")
    told.retry("--max-bytes 4096")
    assert trained().timing.holidays_until == "2025-12-31"


@follows("that takes --max-bytes {} or more")
def test_more_bytes_make_room_for_the_seasons(leafcast):
    write(samples.until(samples.yearly(), 420))
    told = note(leafcast, "seasons", TRAIN, "--max-bytes", 400)
    told.retry(told.given("--max-bytes"))
    assert trained().timing.has_year


@follows("no room for a term of")
def test_more_experts_or_bytes_make_room_for_every_site(leafcast):
    write(fortnight(24))
    told = note(leafcast, "of their own", TRAIN, "--experts=1", "--max-bytes=400")
    with_from = note(leafcast, "of their own", TRAIN, "--from", old())
    assert "--experts" not in with_from.text
    for advice, more in ((with_from, "bytes"), (told, "bytes"), (told, "experts")):
        ran = advice.retry("--max-bytes 2000" if more == "bytes" else "--experts 12")
        assert "of their own" not in ran.err


def ones(*minutes):
    """For three days, a vehicle a minute at a site for each interval."""
    sites = [
        pd.DataFrame({"time": samples.FIRST_DAY + pd.to_timedelta(np.arange(0, 4320, each), "min")})
        .assign(sensor_id=f"s{i}", lat=48 + i / 100, lon=11, value=each)
        for i, each in enumerate(minutes)
    ]  # fmt: skip
    return pd.concat(sites)


@follows("series.py: sum them with --per {}")
@pytest.mark.parametrize(
    ("minutes", "summed"), [((15, 60), 60), ((45, 60), 180), ((10, 15, 20), 60), ((7.5, 7.5), 15)]
)
def test_uneven_readings_are_summed_as_told(leafcast, minutes, summed):
    write(ones(*minutes))
    told = refusal(leafcast, TRAIN)
    told.retry(told.given("--per"))
    assert trained().timing.interval_minutes == summed
    assert trained().predict(ones(60))["mean"].to_numpy() == pytest.approx(summed, rel=0.02)


@pytest.mark.parametrize("minutes", [(7, 7), (60, 100)])
def test_per_is_not_advised_where_no_value_would_do(leafcast, minutes):
    write(ones(*minutes))
    assert refusal(leafcast, TRAIN).text.endswith("to one interval, such as 60 minutes")


@follows("this model has no time")
def test_a_time_for_a_model_without_one(leafcast):
    samples.city_sites()[:60].to_csv("counts.csv", index=False)
    leafcast("train counts.csv -o plain")
    told = note(
        leafcast, "has no time", "predict plain counts.csv -o out.csv --at 2025-01-01T08:00"
    )
    before = Path("out.csv").read_text()
    told.retry(without="--at")
    assert Path("out.csv").read_text() == before
