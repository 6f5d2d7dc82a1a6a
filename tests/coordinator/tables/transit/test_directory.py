import pytest

from coordinator.errors import InputError
from coordinator.tables.transit.directory import MISSING, SHARED, UNKNOWN
from tests.coordinator.tables.transit.reading import directory

IDS = {"007": "Quay", "q": "Quay", "Q": "Old Town", "12": "Zoo", "012": "Fair & Field"}
STREETS = ["23 St (130)", "Park", "23 St (A30)", "Pier"]
NAMESAKES = {"23 St": STREETS[::2], "Harbour": ["Pier"]}


def streets(**more):
    ids = {"130": STREETS[0], "A30": STREETS[2]}
    return directory(STREETS, lines=["1", "C", "C"], ids=ids, namesakes=NAMESAKES, **more)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *{"Zoo": 3, " old-town": 1, "FAIR AND FIELD": 2, "Ｚｏｏ": 3, "007": 0}.items(),
        *{"q": 0, "Q": 1, "12": 3, "012": 2, "１２": 3, "pens": 3, "Altstadt": 1}.items(),
    ],
)
def test_names_ids_and_aliases_lead_to_their_station(text, number):
    assert directory(ids=IDS, aliases={"Pens": "12", "Altstadt": "old town"}).number(text) == number


def test_zeros_are_restored_only_where_a_column_has_lost_them_all():
    known = directory(ids=IDS | {"08": "Zoo", "008": "Quay"})
    assert known.numbers(["7", "12", "8"]).tolist() == [0, 3, SHARED]
    assert known.numbers(["7", "012", "0012", ""]).tolist() == [UNKNOWN, 2, UNKNOWN, MISSING]


def test_a_column_decides_between_an_id_and_a_name():
    known = directory(ids={"Zoo": "Quay", "OT": "Old Town"})
    assert known.numbers(["Zoo", "OT"]).tolist() == [0, 1]
    assert known.numbers(["Zoo", "Old Town"], beside=["OT"]).tolist() == [3, 1]
    assert known.numbers(["Zoo"], beside=["OT"]).tolist() == [0]


def test_an_alias_comes_before_an_id():
    assert directory(ids=IDS, aliases={"12": "Quay"}).number("12") == 0


def test_namesakes_need_an_id_a_line_or_an_alias():
    written = ["23 St", "23 st", "A30", "23 St (130)", "23 St (C,E)", "23 St (F)", "harbour"]
    assert streets().numbers(written).tolist() == [SHARED, SHARED, 2, 0, 2, UNKNOWN, 3]
    assert streets(aliases={"23 St": "A30"}).number("23 St") == 2
    with pytest.raises(InputError, match=r"'23 St \(130\)', '23 St \(A30\)'.* 130, A30"):
        streets().number("23 St")


def test_rows_of_a_shared_name_are_left_out_with_what_to_write(read, caplog):
    records = read("from,to,entry\n23 St,Park,08:01\n130,Park,08:02\n", stations=streets())
    assert records.origin.tolist() == [UNKNOWN, 0]
    assert "130, A30" in caplog.text and "unknown" not in caplog.text


def test_a_stranger_gets_the_closest_names():
    with pytest.raises(InputError, match="no station 'Quai'; the closest are Quay"):
        directory().number("Quai")


@pytest.mark.parametrize(("first", "last"), [("130", "A30"), ("P", "130")])
def test_ids_beside_names_are_used_only_if_they_agree(read, first, last):
    known = streets() if first == "130" else directory(ids={"P": "Zoo", "130": "Quay"})
    names = ("23 St", "23 St") if first == "130" else ("Quay", "Fair and Field")
    head = "origin_id,origin_name,destination_id,destination_name,entry\n"
    records = read(f"{head}{first},{names[0]},{last},{names[1]},08:01\n", stations=known)
    assert (records.origin[0], records.destination[0]) == (0, 2)
