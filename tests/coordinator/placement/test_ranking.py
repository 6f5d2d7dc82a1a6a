import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from shapely import affinity

from coordinator.errors import InputError
from coordinator.evaluation.metrics import smse
from coordinator.model.area import metres
from coordinator.model.kernels.pairs import Pairs, Spots, street_bearing
from coordinator.model.training import train
from coordinator.placement import ranking
from coordinator.tables.roads.network import Network
from sim.city import GeneratedCity
from tests import avenues, samples


def test_each_pick_is_the_brute_force_best_and_its_gain_is_right():
    counts, candidates = samples.field(30), samples.field(25, 1)
    model = train(counts)
    x = metres(
        np.vstack([model.sites.positions, model.positions(candidates)]), model.tree.area.centre
    )
    spots, noise = Spots(x, *np.zeros((2, 55), int)), model.prior.noise(1)
    covariance = model.prior.covariance(Pairs(spots, spots, street_bearing(x[:30]))).astype(float)

    def error(rows):
        known = covariance[np.ix_(rows, rows)] + noise * np.eye(len(rows))
        explained = covariance[:, rows] @ np.linalg.solve(known, covariance[rows])
        return ((covariance - explained).diagonal() + noise)[30:].sum()

    rows = list(range(30))
    for _ in range(6):
        rows.append(min(set(range(30, 55)) - set(rows), key=lambda row: error([*rows, row])))
    chosen = ranking.place(model, candidates, 6)
    assert (chosen.index + 30).tolist() == rows[30:]
    assert chosen["total_gain"].iloc[-1] == pytest.approx(
        1 - error(rows) / error(rows[:30]), rel=0.01
    )


def test_placed_sensors_beat_as_many_random_ones():
    sites = GeneratedCity(900, 4).sites
    first, pool, asked = sites[:40], sites[40:500], sites[500:]
    placed = pool.loc[ranking.place(train(first, covariates=["road_class"]), pool, 50).index]
    scores = [
        smse(
            train(pd.concat([first, added]), covariates=["road_class"]).predict(asked)["mean"],
            asked["value"],
        )
        for added in (placed, pool[:50], pool[50:100], pool[100:150])
    ]
    assert scores[0] < np.mean(scores[1:])


def test_many_candidates_are_ranked_by_region_and_fill_the_gap(monkeypatch):
    monkeypatch.setattr(ranking, "REGION_CANDIDATES", 150)
    counts = samples.field(400)
    chosen = ranking.place(
        train(counts[counts["lat"] < 48.05]), candidates := samples.field(500, 1), 8
    )
    assert chosen["rank"].tolist() == list(range(1, 9))
    assert (candidates["lat"][chosen.index] > 48.05).all()


def test_candidates_from_elsewhere_are_refused():
    with pytest.raises(InputError, match="no candidate"):
        ranking.place(samples.model("positions"), samples.field(5), 1)


def test_counters_spread_over_uncounted_roads_and_relative_ones_favour_the_quiet(leafcast):
    town = avenues.avenues(40, 20)
    avenues.write_roads(town)
    avenues.write_counts(town[::11])
    leafcast("train counts.csv --roads roads.geojson -o model")
    quiet = []
    for options in ([], ["--relative"]):
        ran = leafcast("place model --roads roads.geojson --count 20 -o new.csv", *options)
        new = pd.read_csv("new.csv")
        chosen = town.iloc[
            [
                (town[["lat", "lon"]] - at).abs().sum(axis=1).argmin()
                for at in new[["lat", "lon"]].to_numpy()
            ]
        ]
        assert (chosen.index % 11 != 0).all()
        assert (pdist(chosen[["east", "north"]])[pdist(chosen[["east"]]) == 0] > 800).all()
        assert new["error"].is_monotonic_decreasing
        assert f"to {new['error'].iloc[-1]:.1%}" in ran.out
        quiet.append((chosen["highway"] == "residential").sum())
    assert quiet[0] < 5 < quiet[1]


def test_of_two_roads_alike_the_longer_gets_the_counter():
    town = avenues.avenues().rename(columns={"highway": "road_class", "name": "street"})
    model = train(town[160:224], covariates=["road_class"])
    pair = town.loc[[0, 320]].assign(street="").reset_index(drop=True)
    for longer in (0, 1):
        lines = avenues.lines(pair)
        lines[longer] = affinity.scale(lines[longer], 5, 5)
        roads = Network.of(pair, pd.Series(lines))
        assert ranking.place(model, pair, 1, network=roads).index.tolist() == [longer]
