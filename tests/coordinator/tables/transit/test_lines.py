import pytest

from coordinator.errors import InputError
from coordinator.tables.layout import Layout
from coordinator.tables.transit.directory import Directory
from coordinator.tables.transit.lines import read_aliases, read_capacities, read_network

STATIONS = "id,name,lat,lon\n01,Quay,50,8\n02,Mall,50,8.1\n03,Zoo,50,8.2\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text.replace(" / ", "\n"), "utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def network(saved):
    def read(links, stations=STATIONS):
        return read_network(saved("links.csv", links), saved("stations.csv", stations), Layout())

    return read


def listed(table):
    return sorted(" ".join(map(str, row)) for row in table.to_numpy())


def test_a_line_has_its_commonest_spelling_and_links_may_use_ids(network):
    plan = network("line,from,to / RING,quay,02 / Ring,MALL,03 / Ring,03,Quay / <Ring>,01,02")
    assert plan.links["line"].value_counts().to_dict() == {"Ring": 6, "<Ring>": 2}
    assert set(plan.links["from"]) == {"Quay", "Mall", "Zoo"}
    assert (plan.ids["02"], plan.services, plan.colours) == ("Mall", None, {})


def test_stations_with_ids_may_share_a_name(network):
    stations = STATIONS + "04,Mall,51,8\n05,Zoo,50,8.2\n"
    plan = network("line,from,to / Red,04,05", stations)
    assert plan.namesakes == {"Mall": ["Mall (02)", "Mall (04)"]}
    assert (len(plan.stations), *plan.links.iloc[0, 1:3]) == (4, "Mall (04)", "Zoo")
    with pytest.raises(InputError, match=r"several stations; .* 02, 04"):
        network("line,from,to / Red,Mall,Zoo", stations)


def test_services_have_a_row_for_each_branch_and_direction(network, caplog):
    plan = network(
        "line,from,to,branch,headway,one_way / Red,Quay,Mall,West | east,4, / "
        "Red,Mall,Quay,East;West,6, / Red,Mall,Zoo,East,,yes / Red,Mall,Zoo,,11,1 / "
        "Red,Quay,Mall,East;West,4, / Blue,Quay,Zoo,,,"
    )
    assert listed(plan.services) == [
        "Blue Quay Zoo  5.0",
        "Blue Zoo Quay  5.0",
        "Red Mall Quay East;West 6.0",
        "Red Mall Zoo  11.0",
        "Red Mall Zoo East 5.0",
        "Red Quay Mall East;West 4.0",
    ]
    assert len(plan.links) == 5 and "median" in caplog.text


def test_an_empty_headway_takes_its_own_line_first(network):
    plan = network("line,from,to,headway (s) / A,01,02,120 / A,02,03, / B,01,03,600 / B,01,02,600")
    assert set(plan.services.query("line == 'A'")["headway"]) == {2}


def test_branches_need_no_headways_and_empty_columns_say_nothing(network):
    head = "line,from,to,branch,headway / "
    assert listed(network(head + "A,01,02,x,").services) == [
        "A Mall Quay x nan",
        "A Quay Mall x nan",
    ]
    assert network(head + "A,01,02,,").services is None


def test_colours(network):
    plan = network("line,from,to,color / A,01,02, / A,02,03,#E32017 / B,01,02,9900 / C,01,02,#0af")
    assert plan.colours == {"A": "#e32017", "B": "#009900", "C": "#00aaff"}


@pytest.mark.parametrize(
    ("links", "words"),
    [
        ("colour / A,01,02,reddish", "is no colour"),
        ("headway / A,01,02,0", "must be above 0"),
        ("headway / A,01,02,3 / A,01,02,4", "row 3: headway '4' differs"),
        ("one_way / A,01,02,north", "neither yes nor no"),
        ("minutes / ,01,02,2", "name the line"),
        ("minutes / A,01,Zo,2", "closest is 'Zoo'"),
    ],
)
def test_a_fault_in_the_links_gets_its_row(network, links, words):
    with pytest.raises(InputError, match=words):
        network("line,from,to," + links)


@pytest.mark.parametrize("amount", ['"1,041"', "1.041", "1 041", "１０４１"])
def test_capacities_in_any_spelling(network, saved, amount):
    plan = network("line,from,to / Red,01,02 / Red,02,03")
    path = saved("c.csv", f"line,from,to,capacity / RED,,,{amount} / red,Pens,02,500")
    found = read_capacities(path, Directory(plan, {"Pens": "Zoo"}), Layout())
    assert found.tolist() == [1041, 500, 1041, 500]


def test_an_alias_has_one_meaning(saved):
    assert read_aliases(saved("a.csv", "alias,id / Pens,03 / Shops,"), Layout()) == {"Pens": "03"}
    with pytest.raises(InputError, match="row 3: alias 'Pens' stands for another"):
        read_aliases(saved("a.csv", "alias,name / Pens,Zoo / Pens,Mall"), Layout())
