import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from tests.coordinator.tables.transit.reading import NAMES, rows

HEAD = "card,station,time,tap\n"


def journeys(seed, cards=40, each=6):
    """Each card's follow one another, some with no time between, and some past midnight."""
    rng = np.random.default_rng(seed)
    took = rng.integers(360, 3000, (cards, each))
    waits = rng.choice([0, 900, 30_000], (cards, each)) + np.eye(1, each) * rng.integers(
        0, 86_400, (cards, 1)
    )
    leaving = pd.Timestamp("2024-03-22") + pd.to_timedelta((took + waits).cumsum(1).ravel(), "s")
    return pd.DataFrame(
        {
            "card": np.repeat([f"SECRET{i}" for i in range(cards)], each),
            "origin": rng.choice(NAMES[:2], took.size),
            "destination": rng.choice(NAMES[2:], took.size),
            "entry": leaving - pd.to_timedelta(took.ravel(), "s"),
            "exit": leaving,
        }
    )


def taps_of(table, marks=("in", "out")):
    ends = zip(("origin", "destination"), ("entry", "exit"), marks, strict=True)
    return pd.concat(
        pd.DataFrame({"card": table["card"], "station": table[at], "time": table[when], "tap": tap})
        for at, when, tap in ends
    )


@pytest.mark.parametrize(
    ("seed", "marks"),
    list(enumerate([("in", "out"), ("ENT", "EXT"), ("I", "O"), ("Check-in", "Check-out")])),
)
def test_shuffled_and_doubled_taps_are_the_journeys(read, seed, marks):
    table = journeys(seed)
    taps = taps_of(table, marks)
    again = taps.sample(30, random_state=seed)
    taps = pd.concat([taps, again.head(10), again.assign(time=again["time"] + pd.Timedelta("4s"))])
    taps = taps.sample(frac=1, random_state=seed)
    assert rows(read(taps, taps=True)) == rows(read(table))


@pytest.mark.parametrize("day", ["%d.%m.%Y", "%a"])
def test_days_may_have_their_own_column(read, day):
    table = journeys(7)
    taps = taps_of(table).sample(frac=1, random_state=0)
    taps = taps.assign(date=taps["time"].dt.strftime(day), time=taps["time"].dt.time)
    times = {name: table[name].dt.time for name in ("entry", "exit")}
    table = table.assign(date=table["entry"].dt.strftime(day), **times)
    assert rows(read(taps, taps=True)) == rows(read(table))


@pytest.mark.parametrize("days", [("Tue", "Tue"), ("Sun", "Mon"), ("2024-03-19", "2024-03-20")])
def test_a_journey_past_midnight(read, days):
    text = f"day,{HEAD}{days[1]},a,Zoo,00:10,out\n{days[0]},a,Quay,23:55,in\n"
    records = read(text, taps=True)
    assert (records.entry.tolist(), records.minutes.tolist()) == ([1435], [15])


def test_taps_with_no_partner_are_counted_by_cause(read, caplog):
    taps = """a,Quay,07:00,in a,Quay,07:01,in a,Zoo,07:20,out b,Quay,07:00,in b,Zoo,08:00,in
    b,Quay,08:30,out c,Zoo,09:00,out d,Quay,06:00,in d,Zoo,11:01,out ,Zoo,09:00,in
    e,Zoo,09:00,top-up e,Zoo,,in"""
    records = read(HEAD + "\n".join(taps.split()), taps=True)
    assert records.minutes.tolist() == [20, 30]
    assert [each.split(" with ")[1] for each in caplog.messages] == [
        "neither a tap-in nor a tap-out (row 12)",
        "no card (row 11)",
        "no time (row 13)",
        "a double tap (row 3)",
        "over 300 minutes between tap-in and tap-out (row 9, 10)",
        "a tap-in but no tap-out (row 5)",
        "a tap-out but no tap-in (row 8)",
    ]


def test_turning_back_at_the_gate_does_not_open_a_journey(read):
    taps = "a,Zoo,07:00,out a,Zoo,07:00,in a,Zoo,07:02,out a,Zoo,07:02,in a,Zoo,07:04,in"
    records = read(HEAD + "\n".join([*taps.split(), "a,Quay,07:20,out"]), taps=True)
    assert records.minutes.tolist() == [0, 0, 16]


def test_the_sheet_has_the_journeys_and_nothing_of_the_card(read):
    taps = taps_of(journeys(0)).assign(holder="SECRET")
    frame = read(taps, timed=False, taps=True).sheet.frame
    assert list(frame) == ["origin", "destination", "entry", "exit"]
    assert frame["entry"].is_monotonic_increasing


@pytest.mark.parametrize("tap", ["in", "entry"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"taps": True},
        {"taps": True, "card": "SECRE", "where": "SECRE=1"},
        {"taps": True, "header": "station,card,time,tap"},
        {"taps": True, "header": "time,station,card,tap"},
        {"taps": True, "header": "tap,station,time,card"},
        {"taps": True, "header": "card,station,time,tap", "where": "card=x"},
        {"header": "card,origin,entry,destination", "where": "card=x"},
    ],
)
def test_no_message_has_a_card(read, caplog, options, tap):
    with pytest.raises(InputError) as refused:
        read(taps_of(journeys(0), (tap, "out")).to_csv(index=False, header=False), **options)
    assert "SECRET" not in f"{refused.value}{caplog.text}"


def test_rounded_cards_are_refused(read):
    with pytest.raises(InputError, match="row 2: card has been rounded"):
        read(f"{HEAD}6.01235E+15,Quay,07:00,in\n6.01235E+15,Zoo,07:20,out\n", taps=True)


@pytest.mark.parametrize("name", ["card", "Card No.", "hashed_card_id", "ticket_id", "UserID"])
def test_journeys_lose_their_card_column(read, caplog, name):
    text = f"{name},card_type,from,to,entry\nSECRET,adult,Quay,Zoo,08:01\n"
    assert read(text, timed=False).sheet.columns == ["card_type", "from", "to", "entry"]
    assert f"left out the column {name}" in caplog.text


def test_usual_names_among_data_make_no_header(read):
    with pytest.raises(InputError, match="has no header; name its 5 columns"):
        read("SECRET,Quay,08:00,entry,card\nSECRET,Zoo,08:20,exit,card\n", taps=True)
