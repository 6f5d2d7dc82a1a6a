"""Advice of `simulate` and `demo`, which train a model without the options of `train`."""

import re
from pathlib import Path

import pandas as pd

from coordinator.model.format import storage
from tests import samples
from tests.leafcast.advice.following import follows, note, refusal
from tests.leafcast.advice.test_training import ones, write


def plan(city="sites = 5", model=""):
    text = f'strategies = ["batch"]\n[city]\ndays = 1\n{city}\n[model]\n{model}\n'
    Path("plan.toml").write_text(text)
    return "simulate plan.toml -o plan --workers 1"


def test_a_scenarios_counts_are_summed_by_import(leafcast):
    write(ones(15, 60))
    told = refusal(leafcast, plan('counts = "counts.csv"'))
    told.run("counts.csv", "-o summed.csv")
    leafcast(plan('counts = "summed.csv"'))
    assert pd.read_csv("plan/summary.csv")["interval_minutes"].item() == 60


def test_a_scenario_is_advised_by_its_keys(leafcast):
    told = refusal(leafcast, plan('sites = 5\ncovariates = ["class"]'))
    city = 'sites = 24\ncovariates = ["{}"]'.format(told.find("city.covariates; .* is '(.*)'"))
    note(leafcast, "model.experts or model.max_bytes", plan(city, "experts = 1\nmax_bytes = 500"))
    assert "of their own" not in leafcast(plan(city, "experts = 1\nmax_bytes = 4000")).err


def test_the_demo_advises_no_option_that_it_lacks(leafcast):
    write(samples.field(100).assign(kind=[f"k{i % 60}" for i in range(100)], value=range(100)))
    told = note(leafcast, "rarest", "demo --counts counts.csv --covariate kind --no-broker")
    assert told.text.endswith("more)")


@follows("no column '{}' for --covariate")
def test_the_demo_names_a_covariate_of_its_city(leafcast, monkeypatch):
    monkeypatch.setattr("sim.demo.GENERATED_SITES", 60)
    told = refusal(leafcast, "demo --covariate class --no-broker")
    ran = told.retry("--covariate", told.find("closest is '(.*)'"), without="--covariate")
    assert "road_class" in ran.out


def test_a_sweep_says_how_to_train_its_model(leafcast):
    leafcast(plan(model="max_bytes = 1500"))
    write(samples.field(30))
    command = re.search(r"; (train .*)\.", Path("plan/fleet.toml").read_text())[1]
    leafcast(f"{command} counts.csv -o model")
    assert storage.load(Path("model")).options["max_bytes"] == 1500


@follows("holds a fleet, whose fleet.toml would be lost")
def test_a_plan_goes_beside_a_fleet(leafcast, fleet):
    before = Path("fleet/fleet.toml").read_text()
    refusal(leafcast, plan(), "-o", "fleet").retry("-o other")
    assert Path("other/fleet.toml").read_text() != before == Path("fleet/fleet.toml").read_text()
