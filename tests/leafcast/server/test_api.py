import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from coordinator.fleet.readings import history
from coordinator.fleet.store.ledger import Rank
from edge.log import UNDATED, make_form
from edge.protocol import reports
from leafcast.server import api, app
from tests import samples
from tests.leafcast.server.fleets import DAY, HOUR, ODD_NAMES, START, refused


def got(web, route, **parameters):
    response = web.get(f"/api/{route}", params={k.rstrip("_"): v for k, v in parameters.items()})
    assert response.status_code == 200, response.text
    return response.json()


def utc(text):
    time = datetime.fromisoformat(text)
    assert time.tzinfo
    return int(time.timestamp())


def iso(seconds):
    return pd.Timestamp(seconds, unit="s", tz="UTC").isoformat()


def test_any_name_is_found(made):
    fleet = made(ODD_NAMES)
    web = fleet.serve()
    assert got(web, "nodes") == [row.as_json() for row in fleet.snapshot.nodes]
    for name in ODD_NAMES:
        for route in ("node", "readings", "predictions"):
            assert got(web, route, node_id=name)["node_id"] == name


def test_the_list_is_sent_again_only_when_it_has_changed(made):
    fleet = made(["n0"])
    web = fleet.serve()
    held = {"If-None-Match": web.get("/api/nodes").headers["etag"]}
    fleet.look()
    assert web.get("/api/nodes", headers=held).status_code == 304
    fleet.run("n0")
    fleet.look()
    assert web.get("/api/nodes", headers=held).json()[0]["battery_volts"] == 4


def test_spans_follow_the_node_s_own_clock(made):
    fleet = made(["rehearsed", "real"])
    fleet.run("rehearsed")
    fleet.run("real", rehearsal=False)
    web, end = fleet.serve(), START + 10 * DAY

    def span(route, **parameters):
        found = got(web, route, node_id="rehearsed", **parameters)
        times = [utc(each["time"]) for each in found[route]]
        assert times == list(range(times[0], times[-1] + HOUR, HOUR))
        return times[0], times[-1] + HOUR

    assert span("readings") == (end - 7 * DAY, end)
    assert span("readings", days=1) == (end - DAY, end)
    assert span("readings", from_=iso(START + 1)) == (START + HOUR, end)
    assert span("readings", from_=iso(START), days=2) == (START, START + 2 * DAY)
    assert span("readings", until=iso(end - DAY)) == (end - 8 * DAY, end - DAY)
    assert span("readings", from_="2025-05-26", until="2025-05-27T00:00") == (START, START + DAY)
    assert span("predictions") == (end, end + DAY)
    assert span("predictions", until=iso(end + 3 * DAY)) == (end, end + 3 * DAY)
    unencoded = web.get("/api/readings?node_id=real&from=2025-05-26T03:00+03:00").json()
    assert utc(unencoded["from"]) == START + 2 * HOUR
    assert utc(got(web, "readings", node_id="real")["until"]) == end
    began = time.time()
    assert began - HOUR <= utc(got(web, "predictions", node_id="real")["from"]) <= time.time()


def test_the_hour_that_comes_twice_has_two_times(made):
    found = got(made(["n0"]).serve(), "predictions", node_id="n0", from_="2025-10-26", days=0.15)
    times = [each["time"][11:] for each in found["predictions"]]
    assert times[2:] == ["02:00:00+02:00", "02:00:00+01:00"]


def test_readings_have_their_source_and_the_better_one_stands(made):
    fleet, form, minute = made(["n0"]), make_form(60, 0, False), START // 60
    fleet.run("n0", 1)  # a rehearsal, which real readings supersede
    old, new = (fleet.run("n0", 1, rehearsal=False, has_readings=False) for _ in range(2))
    rows = [
        (minute, 0, 1000, form, 50, 40, 60, Rank.IMPLIED),
        (minute + 60, 0, 500, form, 9, 9, 9, Rank.EXACT),
        (minute + 120, 0, 1000, form, 70, 70, 70, Rank.UNCONFIRMED),
        (minute + 180, 0, 1000, form | UNDATED, 1, 1, 1, Rank.EXACT),
    ]
    fleet.store.ledger.add(old.id, rows, START)
    fleet.store.ledger.add(new.id, [(minute + 60, 0, 1000, form, 5, 0, 9, Rank.IMPLIED)], START)
    found = got(fleet.serve(), "readings", node_id="n0")
    assert not found["rehearsal"]
    assert [list(each.values())[1:] for each in found["readings"]] == [
        [50, "implied", 40, 60],
        [18, "reported", None, None],
        [70, "unconfirmed", 70, 70],
    ]


def test_the_band_is_that_of_the_release_that_ran(made):
    fleet = made(["n0"])
    board, web = fleet.run("n0"), fleet.serve()
    before = got(web, "readings", node_id="n0")["expected"]
    fleet.deploy(samples.model("hourly"), interval_minutes=120)
    assert got(web, "readings", node_id="n0")["expected"] == before  # it is only offered
    fleet.take(board, taken := START + 5 * DAY + HOUR + 40)
    fleet.store.vitals.add(board.id, reports.RELEASE, START + 9 * DAY, 7 << 32)  # a stranger
    fleet.deploy(samples.model("hourly"), interval_minutes=180)

    after = got(web, "readings", node_id="n0")["expected"]
    first, second = ([each for each in after if each["release"] == n] for n in (1, 2))
    assert first + second == after and first == before[: 2 * 24 + 1]
    assert [utc(each["time"]) for each in second] == list(
        range(taken - 40, START + 9 * DAY - HOUR, 2 * HOUR)
    )
    assert second[0]["mean"] == pytest.approx(before[49]["mean"] + before[50]["mean"], abs=1)
    releases = got(web, "node", node_id="n0")["releases"]
    assert [(each["number"], each["taken"] and utc(each["taken"])) for each in releases] == [
        (3, None),
        (2, taken),
        (1, START),
    ]


def test_the_battery_s_last_ninety_days(made):
    fleet = made(["n0"])
    fleet.run("n0", 100, lambda day: 4100 - day, has_readings=False)
    battery = got(fleet.serve(), "node", node_id="n0")["battery"]
    assert [(utc(each["time"]), each["volts"]) for each in battery] == [
        (START + day * DAY, (4100 - day) / 1000) for day in range(10, 101)
    ]


@pytest.mark.parametrize("kind", ["signed", "paper"])
def test_levels_from_a_model_without_time(made, kind):
    fleet, model = made([f"n{i}" for i in range(12)], kind, "stream"), samples.model(kind)
    places = pd.DataFrame([row.as_json() for row in fleet.snapshot.nodes])[["lat", "lon"]]
    means = model.predict(places)["mean"]
    fleet.run(name := f"n{means.idxmin()}", 1)
    web = fleet.serve()
    found = got(web, "readings", node_id=name, days=1)
    assert got(web, "node", node_id=name)["quantity"] == "level" and means.min() < 0
    assert [each["mean"] for each in found["expected"]] == pytest.approx(
        [means.min()] * 24, abs=0.05
    )
    values = [each["value"] for each in found["readings"]]
    assert values == pytest.approx([means.min()] * 24, abs=0.5)
    there = got(web, "predictions", **places.loc[means.idxmin()])["predictions"][0]
    assert there["mean"] == pytest.approx(means.min(), abs=0.01)


def test_a_node_without_a_board_or_a_release(made):
    web = made(["n0"], kind=None).serve()
    node = got(web, "node", node_id="n0")
    assert (node["battery"], node["releases"], node["interval_minutes"]) == ([], [], None)
    found = got(web, "readings", node_id="n0")
    assert found["readings"] == found["expected"] == got(web, "predictions")["predictions"] == []
    refused(web.get("/api/predictions?lat=1&lon=1"), 404, "deploy")


def test_without_a_node_each_node_s_latest_comes_in_pages(made, monkeypatch):
    monkeypatch.setattr(api, "NODES_A_PAGE", 2)
    fleet = made(["a", "bare", "c"])
    fleet.run("a", 2)
    fleet.run("c", 3)
    web = fleet.serve()
    first, second = got(web, "readings"), got(web, "readings", offset=2)
    assert (first["next_offset"], second["next_offset"]) == (2, None)
    assert [(it["node_id"], utc(it["time"])) for it in first["readings"] + second["readings"]] == [
        ("a", START + 2 * DAY - HOUR),
        ("c", START + 3 * DAY - HOUR),
    ]
    own, bare = got(web, "predictions")["predictions"]
    assert own == {"node_id": "a"} | got(web, "predictions", node_id="a")["predictions"][0]
    assert bare["node_id"] == "bare"


def test_any_place_is_predicted_by_the_model_that_most_nodes_run(made):
    fleet = made(["a", "b", "c"])
    web, row = fleet.serve(), fleet.snapshot.nodes[0]
    place = {"lat": row.lat, "lon": row.lon, "road_class": "primary", "time": "2025-06-03T08:00"}

    def check(kind):
        table = pd.DataFrame([place | {"time": pd.Timestamp(place["time"])}])
        [found] = got(web, "predictions", **place)["predictions"]
        assert found.pop("time") == "2025-06-03T08:00:00+02:00"
        host = samples.model(kind).predict(table)[list(found)].iloc[0]
        np.testing.assert_allclose(list(found.values()), host.astype(float), rtol=0.002)

    check("hourly")
    fleet.deploy(samples.model("quarters"), ["a"])
    check("hourly")
    refused(web.get("/api/predictions", params=place | {"lanes": 2}), 400, "lanes", "road_class")
    refused(web.get("/api/predictions", params=place | {"lat": 0}), 404, "outside")
    fleet.deploy(samples.model("quarters"))
    del place["road_class"]
    check("quarters")


def test_bad_requests_get_one_line(made):
    fleet = made(["n0", "busy"])
    board, form = fleet.run("busy", 1, has_readings=False), make_form(1, 0, False)
    rows = [(START // 60 + i, 0, 1000, form, 1, 1, 1, 3) for i in range(history.MOST_INTERVALS + 1)]
    with fleet.store.transaction():
        fleet.store.ledger.add(board.id, rows, START)
    fleet.deploy(samples.model("hourly"), ["n0"], interval_minutes=15)
    web = fleet.serve()
    for query, (status, *words) in {
        "node": (400, "node_id", "needed"),
        "node?node_id=n%0A1%FF": (404, "no node"),
        "nodes?node_id=n0": (400, "no such parameter"),
        "readings?node_id=n0&to=2025-01-01": (400, "to:", "no such parameter"),
        "readings?node_id=n0&from=soon": (400, "from", "2025-03-04"),
        "readings?node_id=n0&until=9999-12-31": (400, "until", "2200"),
        "readings?node_id=n0&from=2025-02-01&until=2025-01-01": (400, "after"),
        "readings?node_id=n0&from=2020-01-01&until=2025-01-01": (400, "366 days"),
        "readings?node_id=n0&from=2025-01-01&until=2025-01-02&days=1": (400, "two of"),
        "readings?node_id=n0&days=nan": (400, "days"),
        "readings?node_id=n0&days=1e-9": (400, "after"),
        "readings?node_id=busy&days=30": (400, "12,000"),
        "readings?offset=-1": (400, "offset"),
        "predictions?node_id=n0&days=366": (400, "12,000"),
        "predictions?lat=50": (400, "lon"),
        "predictions?lat=91&lon=0": (400, "lat"),
    }.items():
        refused(web.get(f"/api/{query}"), status, *words)
    assert len(got(web, "readings", node_id="busy")["readings"]) == 7 * 1440


def test_a_locked_store_holds_up_few_requests_and_not_for_long(made, monkeypatch):
    monkeypatch.setattr(history, "LOCK_SECONDS", 2)
    monkeypatch.setattr(app, "TURN_SECONDS", 0.1)
    fleet = made(["n0"])
    web = fleet.serve()
    with (
        closing(sqlite3.connect(fleet.folder / "fleet.db")) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        other.execute("BEGIN EXCLUSIVE")
        waiting = pool.map(web.get, ["/api/node?node_id=n0"] * (app.MOST_READERS + 2))
        assert web.get("/metrics").status_code == web.get("/api/nodes").status_code == 200
        responses = sorted(waiting, key=lambda response: response.status_code)
    refused(responses[0], 429, "try again")
    refused(responses[-1], 503, "fleet.db is locked")
    assert str(fleet.folder) not in responses[-1].text
    assert got(web, "node", node_id="n0")["target"] == 1


def test_a_fault_shows_the_client_no_detail(made, monkeypatch):
    monkeypatch.setattr(history.History, "battery", lambda _: {}["secret"])
    refused(response := made(["n0"]).serve().get("/api/node?node_id=n0"), 500, "log")
    assert "secret" not in response.text
