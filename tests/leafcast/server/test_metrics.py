import re
from dataclasses import replace
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from coordinator.fleet.health.problems import Problem, ServiceKind
from tests import samples
from tests.conftest import ROOT
from tests.leafcast.server.fleets import DAY, ODD_NAMES, START

RULES = ROOT / "examples" / "prometheus-rules.yml"


def scraped(text):
    return {
        (each.name.removeprefix("leafcast_"), *each.labels.values()): each.value
        for family in text_string_to_metric_families(text)
        for each in family.samples
    }


def test_metrics_tell_the_snapshot_and_pass_promtool(made, promtool):
    fleet = made(["weak", "bare", *ODD_NAMES])
    fleet.run("weak", millivolts=lambda day: 3700 - 25 * day)
    for name in ODD_NAMES:
        fleet.run(name, has_readings=False)
    fleet.deploy(samples.model("hourly"), ["weak"], interval_minutes=120)
    fleet.look()
    away = Problem(ServiceKind.BROKER_AWAY, "refused", "wait")
    fleet.snapshot = replace(fleet.snapshot, problems=[away], is_connected=False)
    response = fleet.serve().get("/metrics")

    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    assert promtool("check", "metrics", input=response.text, encoding="utf-8") == ""
    found = scraped(response.text)
    expected = {
        ("nodes",): 2 + len(ODD_NAMES),
        ("nodes_needing_attention",): 1,
        ("nodes_updating",): 2,
        ("nodes_with_problem", "battery_low"): 1,
        ("nodes_with_problem", "stuck"): 0,
        ("connected",): 0,
        ("service_problem", "broker_away"): 1,
        ("service_problem", "retraining_failed"): 0,
        ("snapshot_timestamp_seconds",): fleet.snapshot.utc,
        ("node_last_contact_timestamp_seconds", "weak"): START + 10 * DAY,
        ("node_battery_volts", "weak"): 3.45,
        ("node_battery_remaining_seconds", "weak"): fleet.snapshot.nodes[0].battery_days * DAY,
        ("node_release", "weak"): 1,
        ("node_target_release", "weak"): 2,
        ("node_problem", "battery_low", "weak"): 1,
    } | {("node_battery_volts", name): 4 for name in ODD_NAMES}
    assert {key: found.get(key) for key in expected} == expected
    assert {key[0] for key in found if "bare" in key} == {"node_info", "node_target_release"}

    names = {f"leafcast_{key[0]}" for key in found}
    assert set(re.findall(r"leafcast_\w+", RULES.read_text())) <= names
    assert set(re.findall(r"leafcast_\w+", (ROOT / "docs" / "api.md").read_text())) == names


def test_an_empty_fleet_has_metrics(made, promtool):
    text = made([]).serve().get("/metrics").text
    assert promtool("check", "metrics", input=text) == ""
    assert scraped(text)["nodes",] == 0


def test_the_alert_rules_fire_when_they_should(promtool):
    assert "SUCCESS" in promtool("check", "rules", RULES)
    assert "SUCCESS" in promtool("test", "rules", Path(__file__).with_name("alerts.yml"))
