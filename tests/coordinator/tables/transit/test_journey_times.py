import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.tables.layout import Layout
from coordinator.tables.transit.days import day_label
from coordinator.tables.transit.journeys import read_records
from tests.coordinator.tables.transit.reading import directory

WIDE = str.maketrans("0123456789:-", "０１２３４５６７８９：－")
TUESDAY = pd.Timestamp("2024-03-19")
FORMS = {
    "minutes": lambda m: m,
    "minutes with a comma": lambda m: f"{m:,}",
    "minutes with a point": lambda m: f"{m:,}".replace(",", "."),
    "815": lambda m: m // 60 % 24 * 100 + m % 60,
    "2415": lambda m: m // 60 * 100 + m % 60,
    "0815": lambda m: f"{m // 60:02}{m % 60:02}",
    "81500": lambda m: m // 60 * 10000 + m % 60 * 100,
    "8.15": lambda m: f"{m // 60}.{m % 60:02}",
    "8.25": lambda m: round(m / 60, 4),
    "seconds": lambda m: 60 * m,
    "part of a day": lambda m: round(m / 1440, 6),
    "spreadsheet days": lambda m: round(45370 + m / 1440, 6),
    "am and pm": lambda m: f"{TUESDAY + pd.Timedelta(minutes=m):%I:%M:%S %p}",
    "full-width minutes": lambda m: str(m).translate(WIDE),
    "full-width clock": lambda m: f"{m // 60}:{m % 60:02}".translate(WIDE),
    "full-width stamp": lambda m: str(TUESDAY + pd.Timedelta(minutes=m)).translate(WIDE),
    "stamp": lambda m: f"{TUESDAY + pd.Timedelta(minutes=m):%d/%m/%Y %H:%M}",
    "unix": lambda m: int(TUESDAY.timestamp()) + 60 * m,
}


def table(entries, exits, names=("entry", "exit")):
    times = dict(zip(names, (entries, exits), strict=True))
    return pd.DataFrame({"origin": "Quay", "destination": "Zoo", **times})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_every_way_to_write_a_time_gives_the_same_journeys(read, form, seed):
    rng = np.random.default_rng(seed)
    entry, took = np.r_[rng.integers(300, 1440, 60), 1435], np.r_[rng.integers(3, 50, 60), 20]
    written = table(*([FORMS[form](m) for m in each.tolist()] for each in (entry, entry + took)))
    records = read(written)
    assert records.entry == pytest.approx(entry) and records.minutes == pytest.approx(took)
    assert (records.has_exits, records.span) == (True, 0)
    assert read(written, timed=False).entry == pytest.approx(entry)


@pytest.mark.parametrize(
    ("entries", "exits", "first"),
    [
        ([815, 830], [825, 875], 815),
        ([1745, 1802], [1759, 1820], 17 * 60 + 45),
        ([755, 758, 810, 820], [805, 809, 821, 830], 7 * 60 + 55),
        ([0, 10], [12, 25], 0),
        (range(500, 540), range(520, 560), None),
        ([815], [830], None),
    ],
)
def test_a_small_file_is_read_on_its_evidence_or_asked_about(read, entries, exits, first):
    if first is not None:
        assert read(table(entries, exits)).entry[0] == first
        return
    with pytest.raises(InputError, match="--times-as clock or --times-as minutes"):
        read(table(entries, exits))
    assert read(table(entries, exits, ("entry_minute", "exit_minute"))).entry[0] == entries[0]


def test_one_slip_does_not_turn_clock_times_into_minutes(read):
    clocks = [hour * 100 + minute for hour in (7, 8, 9) for minute in range(50)]
    with pytest.raises(InputError, match="row 152: entry '875' is no time"):
        read(table([*clocks, 875], [each + 9 for each in [*clocks, 900]]))


HOURLY = {
    "date,hour": ("2024-03-19,7", "2024-03-19,8"),
    "date,Hour of day": ("19.03.2024,07:00-08:00", "19.03.2024,08:00-09:00"),
    "date,time": ("2024-03-19,700", "2024-03-19,0800"),
    "date,period": ("2024-03-19,7:00 - 7:59", "2024-03-19,8:00 - 8:59"),
    "date,entry": ("2024-03-19,7", "2024-03-19,8"),
    "date,hour_ending": ("2024-03-19,8", "2024-03-19,9"),
    "date,start_time,end_time": ("2024-03-19,07:00,08:00", "2024-03-19,08:00,09:00"),
    "year,month,day,hour": ("2024,3,19,7", "2024,3,19,8"),
    "day,date,hour": ("Tue,2024-03-19,7", "Tue,2024-03-19,8"),
    "timestamp": ("2024-03-19T07:00", "2024-03-19T08:00"),
    "timestamp,hour": ("2024-03-19,7", "2024-03-19,8"),
    "date": ("2024-03-19 07:00", "2024-03-19 08:00"),
    "entry,exit": ("2024-03-19 07:00,", "2024-03-19 08:00,"),
}


@pytest.mark.parametrize("head", HOURLY)
def test_tables_by_the_hour(read, head, caplog):
    first, second = HOURLY[head]
    records = read(f"{head},origin,destination,riders\n{first},Quay,Zoo,3\n{second},Zoo,Quay,4\n")
    assert (records.entry.tolist(), records.span, records.has_exits) == ([420, 480], 60, False)
    assert set(map(day_label, records.day.tolist())) == {"2024-03-19"}
    assert np.isnan(records.minutes).all() and records.count.tolist() == [3, 4]
    assert not caplog.text


@pytest.mark.parametrize(
    ("head", "cells", "entries", "span"),
    [
        ("entry", "07:00 07:30", [420, 450], 30),
        ("entry", "700 715 730", [420, 435, 450], 15),
        ("entry", "07:01 07:30", [421, 450], 0),
        ("hour", "7 7.5", [420, 450], 30),
        ("hour", "0 1", [0, 60], 60),
        ("hour", "1 24", [0, 1380], 60),
        ("hour", "5 25", [300, 1500], 60),
        ("hour,minute", "7,0 7,15", [420, 435], 15),
        ("period", "07:00-10:00 16:00-19:00", [420, 960], 180),
    ],
)
def test_the_interval_is_that_of_the_times(read, head, cells, entries, span):
    records = read(f"{head},from,to,count\n" + "".join(f"{c},Quay,Zoo,2\n" for c in cells.split()))
    assert (records.entry.tolist(), records.span) == (entries, span)


def test_the_tables_of_san_francisco_and_new_york(read):
    bay = read("2024-03-19,0,Quay,Zoo,2\n", header="date,hour,origin,destination,count")
    assert (bay.entry[0], bay.span, bay.count[0]) == (0, 60, 2)
    ends = [
        f"{end} Station Complex {part}"
        for end in ("Origin", "Destination")
        for part in ("ID", "Name")
    ]
    head = f"Year,Month,Day of Week,Hour of Day,Timestamp,{','.join(ends)}"
    city = read(
        f"{head},Estimated Average Ridership\n"
        "2024,3,Tuesday,17,03/05/2024 05:00:00 PM,61,Quay (Red),9,Zoo (Red),0.4412\n"
    )
    assert (day_label(int(city.day[0])), city.entry[0], city.span) == ("2024-03-05", 1020, 60)
    assert (city.origin[0], city.destination[0], city.count[0]) == (0, 3, 0.4412)


@pytest.mark.parametrize(
    ("head", "cells", "words"),
    [
        ("line", "Red Red", "no time of day"),
        ("date", "2024-03-19 2024-03-20", "no time of day"),
        ("timestamp", "2024-03-19 2024-03-20", "no time of day"),
        ("day", "Mon Tue", "no time of day"),
        ("hour", "7 90 130", "'90' is no time"),
        ("quarter_hour", "28 29", "may number a period"),
        ("period", "Morning Evening", "is no time"),
        ("period", "07:00-08:00 08:00-09:00 09:00-16:00", "is not 60 minutes long"),
        ("entry", "2024-03-19T08:00 2024-13-45T08:00", "08:00$"),
    ],
)
def test_times_that_cannot_be_used_get_their_cause(read, head, cells, words):
    with pytest.raises(InputError, match=words):
        read(f"{head},from,to,count\n" + "".join(f"{c},Quay,Zoo,2\n" for c in cells.split()))


def test_exits_are_declined_or_not_asked_for(read, caplog):
    text = "from,to,entry,exit,count\nQuay,Zoo,08:00,08:11,\nQuay,Nowhere,,08:20,2\n"
    assert not read(text, exit="none").has_exits
    caplog.clear()
    records = read(text, timed=False)
    assert (len(records.sheet), records.has_exits, records.span) == (2, False, 0)
    assert len(caplog.records) == 1


def test_hours_of_exit_tell_no_duration(read, caplog):
    records = read(table([7, 8, 8], [7, 9, 8]))
    assert (records.entry.tolist(), records.has_exits) == ([420, 480, 480], False)
    assert "exit is not used" in caplog.text


@pytest.mark.parametrize("cells", ["8,5,8,20", "8,485,8,500"])
def test_hours_and_minutes_in_columns_of_their_own(read, cells):
    records = read(f"from,to,entry_hour,entry_minute,exit_hour,exit_minute\nQuay,Zoo,{cells}\n")
    assert (records.entry[0], records.minutes[0]) == (485, 15)


def test_a_frame_may_hold_time_since_midnight():
    frame = table(pd.to_timedelta([1435], "min"), pd.to_timedelta([1450], "min"))
    records = read_records(frame, Layout(), directory(), True)
    assert (records.entry[0], records.minutes[0]) == (1435, 15)
