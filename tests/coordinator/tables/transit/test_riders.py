import pytest

from coordinator.errors import InputError


def table(name, *cells, separator=","):
    lines = [("from", "to", "hour", name), *(("Quay", "Zoo", "7", each) for each in cells)]
    return "".join(separator.join(line) + "\n" for line in lines)


@pytest.mark.parametrize("name", ["count", "Trips", "weight", "Number of Exits", "passenger_count"])
def test_a_count_may_be_grouped_a_fraction_or_0(read, name):
    assert read(table(name, '"1,041"', "0", "2.5", "１２")).count.tolist() == [1041, 0, 2.5, 12]


@pytest.mark.parametrize(("cell", "separator"), [('"1,041"', ","), ("1,041", "\t"), ("1 041", ";")])
def test_thousands(read, cell, separator):
    assert read(table("count", cell, "7", separator=separator)).count.tolist() == [1041, 7]


def test_rows_with_no_count_are_reported(read, caplog):
    records = read(table("count", "3", "", "4"))
    assert (records.count.tolist(), len(records.sheet), len(records.day)) == ([3, 4], 2, 2)
    assert "1 row with no count (row 3)" in caplog.text


def test_a_count_below_0_is_refused(read):
    with pytest.raises(InputError, match="row 3: count '-2' is below 0"):
        read(table("count", "3", "-2"))


def test_of_two_counts_the_other_is_mentioned(read, caplog):
    assert read(table("trips,riders", "1,30")).count.tolist() == [30]
    assert "--count trips" in caplog.text


def test_fares_and_zones_are_no_counts(read, caplog):
    records = read("from,to,entry,exit,total_fare,zone,flow\nQuay,Zoo,08:01,08:12,3,2,inbound\n")
    assert records.count.tolist() == [1] and not caplog.text


def test_sizes_of_parties_are_mentioned_under_any_name(read, caplog):
    read("from,to,entry,exit,Pers\n" + "".join(f"Quay,Zoo,8:01,8:12,{n}\n" for n in "111225"))
    assert "--count Pers" in caplog.text
