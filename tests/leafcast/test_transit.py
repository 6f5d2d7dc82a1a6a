import zipfile
from pathlib import Path

import pandas as pd
import pytest

from coordinator.tables.layout import Layout
from coordinator.transit.model import load_network
from leafcast import TransitModel
from sim import metro
from tests.leafcast.test_models import HOSTILE

FIT = "transit fit journeys.csv --links links.csv --stations stations.csv -o model"
HEAD = "card,day,origin,destination,entry_minute,exit_minute\n"


@pytest.fixture
def journeys(leafcast):
    table = metro.journeys(1500)[0].assign(card="CARD-0042")
    table.to_csv("journeys.csv", index=False)
    metro.links().to_csv("links.csv", index=False)
    metro.stations().to_csv("stations.csv", index=False)
    leafcast(FIT)
    return table


def test_minutes_clock_times_and_timestamps_give_the_same_loads(leafcast, journeys):
    monday = pd.Timestamp("2025-05-05")
    day = monday + pd.to_timedelta(
        journeys["day"].map(
            {name: i for i, name in enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])}
        ),
        "D",
    )
    stamps = {
        name: day + pd.to_timedelta(journeys[f"{name}_minute"], "min") for name in ("entry", "exit")
    }
    places = journeys[["origin", "destination"]]
    places.assign(**stamps).to_csv("stamps.csv", index=False)
    clocks = {name: each.dt.strftime("%H:%M") for name, each in stamps.items()}
    places.assign(date=day.dt.strftime("%d.%m.%Y"), **clocks).to_csv(
        "clocks.csv", index=False, header=False, sep=";"
    )
    leafcast("transit loads model journeys.csv -o a")
    leafcast("transit loads model stamps.csv -o b")
    leafcast("transit loads model clocks.csv -o c", code=2).refused("--header")
    leafcast(
        "transit loads model clocks.csv -o c --header A,B,date,in,out --origin A "
        "--destination B --entry in --exit out"
    )
    assert Path("b/links.csv").read_text() == Path("c/links.csv").read_text()
    named, dated = (
        pd.read_csv(f"{name}/links.csv").groupby(["from", "to"])["load"].sum() for name in "ab"
    )
    pd.testing.assert_series_equal(named, dated, atol=1)
    assert [pd.read_csv(f"{name}/stations.csv")["time"].min()[:10] for name in "ab"] == [
        "2024-01-01",
        "2025-05-05",
    ]


def test_unusable_journeys_are_counted_by_cause_and_aliases_settle_names(leafcast, journeys):
    rows = [
        "Mill,Unfinished,500,0",
        "Mill,Mill,500,510",
        "Mill,Docks,500,490",
        "Mill,Centrall,500,512",
        "west gate,DOCKS,1430,5",
    ]
    Path("odd.csv").write_text(HEAD + "".join(f"x,Mon,{row}\n" for row in rows))
    notes = leafcast("transit loads model odd.csv -o out").err
    for words in (
        "1 row with an unfinished",
        "1 row with the same station",
        "1 row with an impossible",
        "'Centrall' (closest: Central",
    ):
        assert words in notes
    assert pd.read_csv("out/stations.csv")["entries"].sum() == pytest.approx(1)
    Path("aliases.csv").write_text("alias,name\nCentrall,Central\n")
    leafcast("transit predict model odd.csv --aliases aliases.csv -o out.csv")
    out = pd.read_csv("out.csv")
    assert (list(out), out["minutes"].notna().tolist()) == (
        [*HEAD.strip().split(",")[1:], "minutes"],
        [False, False, True, True, True],
    )


def test_no_card_id_is_stored(leafcast, journeys):
    leafcast("transit loads model journeys.csv -o out")
    with zipfile.ZipFile("model") as archive:
        stored = [archive.read(name) for name in archive.namelist()]
    assert not any(
        b"CARD" in data
        for data in [*stored, *(each.read_bytes() for each in Path("out").iterdir())]
    )


def test_the_page_of_a_closure_keeps_names_as_text(leafcast, journeys, browse):
    for name in ("journeys.csv", "links.csv", "stations.csv"):
        Path(name).write_text(Path(name).read_text().replace("Central", HOSTILE))
    leafcast(FIT)
    leafcast("transit loads model journeys.csv -o out --close", "Blue:Stadium:South Gate")
    page = browse("out/report.html")
    page.wait_for_selector("#now li")
    assert HOSTILE in page.inner_text("#now")
    assert "with no path" in page.inner_text(".answer")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("transit paths model Centrl Docks", ["Centrl", "Central"]),
        ("transit paths model Docks Docks", ["no path"]),
        ("transit loads model journeys.csv -o out --close Red:Hills:Docks", ["does not run"]),
        ("transit loads model journeys.csv -o out --close Rde:Mill:Docks", ["Rde", "Red"]),
        ("transit loads model journeys.csv -o out --between 10", ["--between"]),
        ("transit loads model journeys.csv -o out --scale 0", ["--scale"]),
        ("transit loads model journeys.csv -o .", ["would be lost"]),
        ("transit fit journeys.csv -o model", ["--gtfs"]),
        (FIT + " --method vi", ["--paper"]),
        ("info model", ["transit model", "leafcast train"]),
    ],
)
def test_bad_transit_commands_get_one_line(leafcast, journeys, command, words):
    leafcast(command, code=2).refused(*words)


def test_a_real_feed_and_oyster_records_as_published(leafcast, open_data):
    network = load_network(None, None, open_data / "gtfs/kobe_subway_gtfs.zip", Layout())
    assert (len(network.lines), len(network.links)) == (
        2,
        2 * 25,
    )  # 26 stations on two lines that meet
    london = open_data / "london"
    header = "downo,daytype,SubSystem,StartStn,EndStation,EntTime,EntTimeHHMM,ExTime,"
    header += "EXTimeHHMM,ZVPPT,JNYTYP,DailyCapping,FFare,DFare,RouteID,FinalProduct"
    files = [
        f"--{name}={london / file}.csv"
        for name, file in (("links", "links"), ("stations", "stations"), ("aliases", "name_map"))
    ]
    ran = leafcast(
        "transit fit -o model --where SubSystem=LUL --header",
        header,
        london / "oyster_as_published.csv",
        *files,
    )
    assert "unfinished" in ran.err
    assert 100 < TransitModel.load("model").model_.journeys < 121
