"""Detectors, cold, panels and weather years."""

from pathlib import Path

import numpy as np
import pandas as pd
import pvlib
import pytest

from leafcast import InputError, Scenario
from sim.power.battery import Battery
from sim.power.supply import MC_PER_MAH, Supply
from sim.power.weather import Weather, cautious_sky, weather_year
from sim.scenario.file import read_scenario
from tests import samples
from tests.boards import ROOM, board

HOUR, DAY = 3600, 86400
SAND_POINT = Path(pvlib.__file__).parent / "data" / "703165TY.csv"  # TMY3, Alaska
IDEAL = {
    "board": {"sleep_ma": 0},
    "battery": {"capacity_mah": 1000, "self_discharge_percent_per_month": 0, "volts": 4},
    "panel": {"light_share": 1, "charger_efficiency": 1, "charger_ma": 0},
}


def outlook(ma, weather=ROOM, watts=0):
    figures, nodes = IDEAL | {"detector": {"idle_ma": ma}}, {"sensor": "none", "solar_watts": watts}
    node = board(weather, nodes=nodes, figures=figures)
    usage = node.usage(DAY)
    return usage["battery_days"], usage["dark_days"]


def sky(sun=1000, celsius=20, dark=range(0), frozen=range(0)):
    """Even light by day and night, but for some days."""
    day = np.arange(8760) // 24
    light, warmth = (
        np.where(np.isin(day, dark), 0, sun),
        np.where(np.isin(day, frozen), -1, celsius),
    )
    return Weather(light.astype(float), warmth.astype(float), 0, "a test")


def test_without_a_panel_a_node_is_dark_for_the_rest_of_the_year():
    assert outlook(1) == (pytest.approx(1000 / 24), 365 - 41)
    assert outlook(0.1) == (pytest.approx(10_000 / 24), 0)


def test_cold_takes_from_the_capacity_and_warmth_speeds_self_discharge():
    assert outlook(1, sky(celsius=-20))[0] == pytest.approx(0.7 * 1000 / 24)
    assert outlook(1, sky(celsius=35))[0] == pytest.approx(1000 / 24)
    rates = [board(sky(celsius=c)).usage(DAY)["mah_per_day_self_discharge"] for c in (10, 20, 30)]
    assert rates == pytest.approx(np.array([0.5, 1, 2]) * 3280 * 0.025 / 30.4375)


def test_a_panel_carries_a_node_but_for_the_days_that_its_cell_cannot_bridge():
    """0.1 W gives 25 mA at 4 V, and the cell lasts 100 hours at 10 mA."""
    assert outlook(10, sky(dark=range(100, 104)), 0.1) == (np.inf, 0)
    assert outlook(10, sky(dark=range(100, 110)), 0.1) == (pytest.approx(104 + 4 / 24), 6)


def test_in_frost_a_panel_feeds_the_node_and_not_the_cell():
    dark = [*range(100, 103), *range(110, 113)]
    assert outlook(10, sky(dark=dark, frozen=range(200, 207)), 0.1)[1] == 0
    assert outlook(10, sky(dark=dark, frozen=range(103, 110)), 0.1)[1] == 3


def battery(ma, weather=ROOM, watts=0):
    """At the start of 1970, with a full cell of 1,000 mAh."""
    figures, nodes = IDEAL | {"detector": {"idle_ma": ma}}, {"sensor": "none", "solar_watts": watts}
    scenario = read_scenario({}, nodes=nodes, figures=figures)
    hardware = scenario.hardware(scenario.settings()[0])
    return Battery(hardware, Supply(hardware, weather), 0)


def test_what_is_spent_once_shortens_the_life_once():
    cell = battery(1)
    cell.spend("messages", 400 * MC_PER_MAH)
    cell.count_as_once()
    assert cell.usage(DAY)["battery_days"] == pytest.approx(600 / 24)


def test_in_a_run_a_full_cell_stores_no_more_sun():
    cell = battery(10, sky(dark=range(100, 110)), 0.1)
    assert cell.empty_at(365 * DAY) == pytest.approx(100 * DAY + 100 * HOUR)


def test_in_a_run_frosty_days_put_nothing_back_into_the_cell():
    """Two dark days, a bright frost, and dark again. The frost leaves the cell 842.5 mAh."""
    cell = battery(10, sky(dark=[0, 1, *range(10, 20)], frozen=range(2, 10)), 0.1)
    assert cell.empty_at(365 * DAY) == pytest.approx(10 * DAY + (84.25 - 48) * HOUR)


def test_a_panel_that_is_a_little_too_small_only_delays_the_end():
    days, dark_days = outlook(1.025, sky(), 0.004)
    assert (days, dark_days) == (pytest.approx(1000 / 0.025 / 24, abs=365), 0)


@pytest.mark.parametrize("lat", [52.5, -41.3])
def test_the_cautious_sky_is_a_fifth_of_the_light_above_the_air(lat):
    times = pd.date_range("2023-01-01 00:30", periods=8760, freq="h", tz="UTC")
    zenith = pvlib.solarposition.get_solarposition(times, lat, 170)["zenith"]
    above = 1361 * np.cos(np.radians(zenith)).clip(lower=0)
    weather = cautious_sky(lat, 170, 0)
    assert np.abs(weather.sun - 0.2 * above).max() < 20
    assert (
        weather.sun[weather.midsummer :][:24].sum()
        > 2.5 * np.roll(weather.sun, 4380 - weather.midsummer)[:24].sum()
    )
    assert weather.coldest_celsius == pytest.approx(-10)


def test_the_cautious_sky_is_darker_than_a_real_grey_winter():
    real, cautious = weather_year(SAND_POINT, 45), cautious_sky(55.3, -160.5, 45)
    for month in (0, 10, 11):
        own, theirs = (each.sun[730 * month :][:730].sum() for each in (cautious, real))
        assert own < theirs
    assert cautious.coldest_celsius == pytest.approx(real.coldest_celsius, abs=3)


def as_epw(hours, place):
    head = "LOCATION,Sand Point,AK,USA,TMY3,1,{latitude},{longitude},{TZ},{altitude}\n"
    rows = [
        f"1999,{at.month},{at.day},{at.hour + 1},0,?,{row.temp_air},0,0,0,0,0,0,"
        f"{row.ghi},{row.dni},{row.dhi}{',0' * 19}\n"
        for at, row in zip(hours.index, hours.itertuples(), strict=True)
    ]
    return head.format(**place) + "COMMENTS\n" * 6 + "DATA PERIODS\n" + "".join(rows)


def as_pvgis(hours, place):
    hours = hours.set_axis(hours.index.tz_convert("UTC") + pd.Timedelta(minutes=30))
    lines = [f"{name.title()} (degrees): {place[name]}" for name in ("latitude", "longitude")]
    lines += ["Elevation (m): 7", "month,year", *(f"{month + 1},1999" for month in range(12))]
    lines += ["time(UTC),T2m,G(h),Gb(n),Gd(h)"]
    lines += [
        f"{row.Index:%Y%m%d:%H%M},{row.temp_air},{row.ghi},{row.dni},{row.dhi}"
        for row in hours.itertuples()
    ]
    return "\r\n".join(lines) + "\r\n"


@pytest.mark.parametrize("written", [as_epw, as_pvgis])
def test_each_format_gives_the_same_year_and_a_flat_panel_the_files_own_light(tmp_path, written):
    hours, place = pvlib.iotools.read_tmy3(SAND_POINT, coerce_year=1999)
    hours = hours.shift(freq="-1h")
    (tmp_path / "year").write_text(written(hours, place), "utf-8-sig")
    found, original = (weather_year(path, 0) for path in (tmp_path / "year", SAND_POINT))
    assert found.sun == pytest.approx(original.sun)
    assert found.celsius == pytest.approx(np.roll(hours["temp_air"], 9))
    assert np.abs(found.sun - np.roll(hours["ghi"], 9)).mean() < 0.02 * hours["ghi"].mean()


def test_a_weather_file_that_is_cut_or_foreign_is_named(tmp_path):
    (cut := tmp_path / "cut.csv").write_text(
        "".join(SAND_POINT.read_text().splitlines(True)[:5000])
    )
    (foreign := tmp_path / "counts.csv").write_text("lat,lon,value\n1,2,3\n")
    for path, words in [(cut, "in 3,762 hours"), (foreign, "is no weather year")]:
        with pytest.raises(InputError, match=words):
            weather_year(path, 45)


def run(days=2, **keys):
    keys = {"strategies": ["batch"], "city": {"days": days}} | keys
    return Scenario(**keys).run(samples.hourly(sites=6, days=14 + days), workers=1)


def test_a_run_without_a_detector_says_so_and_a_milliampere_shows():
    bare, own = run(), run(figures={"detector": {"idle_ma": 1}})
    assert ["nodes.detector" in each.answer for each in (bare, own)] == [True, False]
    daily = [each.nodes.filter(like="mah_per_day").sum(axis=1) for each in (bare, own)]
    assert (daily[1] - daily[0]).to_numpy() == pytest.approx(24)
    assert own.summary["battery_days"][0] < bare.summary["battery_days"][0] / 8


def test_a_sweep_finds_the_smallest_panel_and_cell_and_leaves_out_what_cannot_work(caplog):
    sweep = {"solar_watts": [20, 5, 0.5], "battery": ["4x18650", "18650", "lipo-1300", "ls26500"]}
    found = run(
        nodes={"detector": "motion-radar"}, sweep=sweep, budget={"dark_days": {"at_most": 0}}
    )
    assert "settings runs through the winter" in found.answer
    assert "battery lipo-1300 and a 5 W panel" in found.answer
    dark = found.summary.pivot(index="solar_watts", columns="battery", values="dark_days")
    assert dark.columns.tolist() == ["18650", "4x18650", "lipo-1300"]
    assert (dark.diff().dropna() <= 0).all(axis=None)
    assert dark["lipo-1300"][0.5] > dark["18650"][0.5] > dark["4x18650"][0.5]
    assert found.summary.query("solar_watts == 0.5")["battery_days"].max() < 1000
    assert "left out of the sweep: battery ls26500 gives 150 mA" in caplog.text


def test_a_weather_file_takes_the_place_of_the_cautious_sky():
    nodes = {"detector": "tube", "solar_watts": 1}
    found = run(nodes=nodes, weather={"file": SAND_POINT})
    dark_days = found.summary["dark_days"][0]
    assert f"has no power on {dark_days} days a year" in found.answer
    assert "703165TY.csv, at 55.3" in found.answer
    assert 60 < dark_days != run(nodes=nodes).summary["dark_days"][0]


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ({"battery": "ls26500"}, "gives 150 mA, and esp32-firebeetle on wifi draws 278"),
        ({"battery": "aa-lithium", "solar_watts": 1}, "cannot be charged"),
    ],
)
def test_parts_that_cannot_work_together_are_refused(nodes, words):
    with pytest.raises(InputError, match=words):
        run(nodes=nodes)
    assert run(nodes=nodes | {"radio": "lora", "solar_watts": 0}).summary["delivered"][0] > 0.9


@pytest.mark.parametrize("radio", ["wifi", "lora"])
def test_a_node_that_goes_dark_at_night_comes_back_and_dates_its_readings_rightly(radio):
    found = run(
        4,
        strategies=["stream"],
        nodes={"detector": "tube", "solar_watts": 10, "radio": radio},
        figures={"battery": {"capacity_mah": 80}},
    )
    events = found.events[found.events["node_id"] == found.nodes["node_id"][0]]
    stops, restarts = (events["time"][events["event"] == each] for each in ("stop", "restart"))
    assert len(stops) >= 4
    assert restarts.dt.hour.between(2, 8).all()
    [row] = found.summary.itertuples()
    assert 0.1 < row.centre_unknown / row.readings < 0.5
    assert (row.dark_days > 200, row.centre_max_geh < 5) == (True, True)
