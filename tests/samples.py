"""For any test that needs counts or a trained model: generated ones, made once a process."""

from functools import cache

import numpy as np
import pandas as pd

from coordinator.model.paper import train_paper
from coordinator.model.training import train
from sim.city import FIRST_DAY, GeneratedCity
from tests import avenues

MONDAY_UTC = int((FIRST_DAY + pd.Timedelta(days=21)).tz_localize("Europe/Berlin").timestamp())


def field(count, seed=0, noise=0.1, lat=48.0, lon=11.0, degrees=0.1):
    """A smooth quantity that takes both signs, at random places."""
    rng = np.random.default_rng(seed)
    north, east = rng.random((2, count))
    value = 5 * np.sin(5 * north) + 4 * np.cos(4 * east) + rng.normal(0, noise, count)
    places = {"lat": lat + north * degrees, "lon": (lon + east * degrees + 180) % 360 - 180}
    return pd.DataFrame(places).round(6).assign(value=value)


@cache
def city_sites():
    sites = GeneratedCity(500, 1).sites
    lanes = np.random.default_rng(0).uniform(1, 3, len(sites)).round(2)
    return sites.assign(lanes=lanes, value=(sites["value"] * lanes).round())


@cache
def street_sites():
    return avenues.avenues()[::2].rename(columns={"highway": "road_class", "name": "street"})


@cache
def hourly(sites=24, days=28, minutes=60):
    return GeneratedCity(sites, 2).counts(days, minutes)


def history(**options):
    counts = hourly(**options)
    return counts[counts["time"] < FIRST_DAY + pd.Timedelta(days=21)]


@cache
def yearly(sites=8, days=800, minutes=360):
    """Each site swings with the seasons, the first by a factor of 2 and the last by 16."""
    counts = GeneratedCity(sites, 3).counts(days, minutes, 0)
    swing = np.linspace(0.5, 2, sites)[counts["sensor_id"].str[1:].astype(int)]
    season = -np.cos(2 * np.pi * (counts["time"].dt.day_of_year - 15) / 365.25)
    return counts.assign(value=(counts["value"] * 2 ** (swing * season)).round())


def temperatures():
    counts, rng = yearly(), np.random.default_rng(0)
    season = -10 * np.cos(2 * np.pi * (counts["time"].dt.day_of_year - 15) / 365.25)
    day = -3 * np.cos(2 * np.pi * counts["time"].dt.hour / 24)
    weather = rng.normal(0, 2, 800)[(counts["time"] - FIRST_DAY).dt.days]
    return counts.assign(
        value=(5 + season + day + weather + rng.normal(0, 0.5, len(counts))).round(1)
    )


def until(counts, days):
    return counts[counts["time"] < FIRST_DAY + pd.Timedelta(days=days)]


@cache
def model(kind):
    if kind in ("yearly", "temperatures"):
        return train(until(yearly() if kind == "yearly" else temperatures(), 420), experts=2)
    if kind == "positions":
        return train(city_sites())
    if kind == "class":
        return train(city_sites(), covariates=["road_class"])
    if kind == "covariates":
        return train(city_sites(), covariates=["road_class", "lanes"])
    if kind == "streets":
        return train(street_sites(), covariates=["road_class", "lanes", "oneway"])
    if kind == "signed":
        return train(field(300, lon=179.95))
    if kind == "paper":
        return train_paper(field(200), 4, 60)
    if kind == "quarters":
        return train(history(sites=10, minutes=15).drop(columns="sensor_id"))
    assert kind in ("hourly", "hourly, many sites")
    return train(history(sites=24 if kind == "hourly" else 48), covariates=["road_class"])


def queries_for(trained, count, seed=0):
    """Near the sites, at them, and anywhere in the area, with known and unknown covariates."""
    rng, area = np.random.default_rng(seed), trained.tree.area
    site = rng.integers(0, len(trained.sites.rows), count)
    near = trained.sites.positions[site] + rng.normal(0, 400, (count, 2)) * rng.integers(
        0, 2, (count, 1)
    )
    anywhere = rng.uniform(area.corners[0], area.corners[2], (count, 2))
    lat, lon = np.rint(np.where(rng.random((count, 1)) < 0.75, near, anywhere)).T / 1e6
    table = pd.DataFrame({"lat": lat, "lon": (lon + 180) % 360 - 180}).round(6)
    for coding in trained.codings:
        known = rng.uniform(0, 4, count) if coding.knots else rng.choice(coding.classes, count)
        table[coding.name] = np.where(
            rng.random(count) < 0.9, known, np.nan if coding.knots else "track"
        )
    if "oneway" in table:
        table["oneway"] = table["oneway"].mask(rng.random(count) < 0.2, "True")
    if trained.has_streets:
        table["street"] = [f"AVENUE {i}" if i else "" for i in rng.integers(0, 30, count)]
    if trained.timing:
        table["time"] = FIRST_DAY + pd.to_timedelta(rng.integers(0, 10080 * 104, count), "min")
        table["sensor_id"] = [f"S{i:04}" for i in rng.integers(0, 12, count)]
    return table


def edge_arguments(trained, table):
    """For each row, the arguments of Expert.predict."""
    return [
        [
            round(row["lat"] * 1e6),
            round(row["lon"] * 1e6),
            (row["time"] - FIRST_DAY) // pd.Timedelta(minutes=1) % 10080
            if trained.timing
            else None,
            [None if row[name] != row[name] else row[name] for name in trained.covariates],
            row.get("sensor_id"),
            (row["time"] - pd.Timestamp(0)).days if trained.timing else None,
            row["street"] if isinstance(row.get("street"), str) else None,
        ]
        for row in table.to_dict("records")
    ]
