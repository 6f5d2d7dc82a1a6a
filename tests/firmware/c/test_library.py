"""What the conformance test leaves out: frozen vectors, odd inputs, and each status."""

import math
import struct

import numpy as np
import pandas as pd
import pytest

from coordinator.model.format.encoding import Assembly, pack_field, sealed, sections_of
from coordinator.model.format.support import Support
from coordinator.model.paper import train_paper
from coordinator.model.training import train
from coordinator.model.tree import LeafCell
from edge import Expert
from edge.expert.decoder import FIELDS, HOLIDAYS, TERMS
from edge.expert.exact import KERNELS
from edge.expert.terms import street_key
from edge.wire import pack_bytes, pack_ints
from tests import samples
from tests.c_library import (
    SOURCE,
    STRICT,
    VECTORS,
    CExpert,
    Refused,
    assert_close,
    finder,
    frozen,
    in_float32,
    tool,
)
from tests.interpreters import finished


def assert_as_in_python(blob, queries):
    own, theirs = CExpert(blob), Expert(blob)
    found, expected = ([each.predict(*query) for query in queries] for each in (own, theirs))
    assert_close(found, expected, theirs.unit)
    return found


def assert_model_as_in_python(model):
    table = in_float32(samples.queries_for(model, 100), model)
    leaves, queries = model.predict(table)["leaf"], samples.edge_arguments(model, table)
    for leaf in leaves.dropna().unique():
        own = np.flatnonzero(leaves.fillna(-1) == leaf)
        assert_as_in_python(model.experts[leaf], [queries[row] for row in own])


def first_of(name):
    model = frozen(name)
    return model.experts[0], model.tree.references[0].tolist()


def with_sections(blob, changed):
    return sealed(blob[:4], sections_of(blob) | changed)


@pytest.mark.parametrize("name", ["v1/hourly", "v1/signed", "v1/paper", "v2/streets", "v2/yearly"])
def test_frozen_experts_give_the_frozen_answers(name):
    model = frozen(name)
    table = pd.read_csv(VECTORS / f"{name}.csv", parse_dates=["time"] if model.timing else [])
    find, experts = finder(model.experts), list(map(CExpert, model.experts))
    found = [experts[find(*q[:2])].predict(*q) for q in samples.edge_arguments(model, table)]
    assert_close(found, table[["mean", "lower", "upper"]], Expert(model.experts[0]).unit)


def test_every_entry_of_the_kernels_table_is_the_boards():
    one = np.zeros(1, int)
    shape = np.array([[[1, 0, 0], [0, 1, 0]]])
    support = Support(shape, one, one, np.zeros((1, 2), int), one + 4096)
    field = pack_field((1, 1), 0, 4096, 0, 0, -1, [], [], support)
    blob = Assembly(-180, 0).expert(LeafCell(np.zeros(2, int), [], np.zeros(0)), [field])
    found = assert_as_in_python(blob, [(0, east) for east in range(520)])
    assert [mean for mean, *_ in found] == [Expert(blob).predict(0, i)[0] for i in range(520)]


@pytest.mark.parametrize("kind", ["positions", "signed", "paper"])
def test_the_expert_that_is_found_is_the_hosts_even_on_borders(kind):
    model, rng = samples.model(kind), np.random.default_rng(0)
    corners = np.concatenate([model.tree.cell(leaf).outline for leaf in range(len(model.experts))])
    positions = np.rint(corners.repeat(20, 0)).astype(int)
    positions += rng.integers(-2, 3, positions.shape)
    find = finder([b"", b"LX\2\0\1\2\xff\xff\xff\xff\xff", *model.experts])
    found = [
        find(lat, (lon + 180_000_000) % 360_000_000 - 180_000_000)
        for lat, lon in positions.tolist()
    ]
    leaves = model.tree.route(positions)
    assert found == np.where(leaves < 0, -1, leaves + 2).tolist()


@pytest.mark.parametrize("site", [None, "S0001", " S0003\n", "nowhere", ""])
def test_each_day_for_years_and_no_day(site):
    blob, here = first_of("v2/yearly")
    days = [None, -2_000_000, -1, 0, *range(20200, 21800), 60_000, 2_000_000]
    assert_as_in_python(blob, [(*here, 37 * (day or 0) % 10080, (), site, day) for day in days])


def test_any_pattern_of_holidays():
    (blob, here), rng = first_of("v2/yearly"), np.random.default_rng(0)
    for rest_day in range(7):
        kinds = np.column_stack([[0] * 5 + [128, 128, 1, 4], rng.integers(0, 256, (9, 3))])
        listed = np.column_stack([rng.integers(0, 9, 60), rng.integers(5, 9, 60)])
        tables = (pack_bytes(each.astype(np.uint8).tobytes()) for each in (kinds, listed))
        changed = with_sections(blob, {HOLIDAYS: pack_ints([20600, rest_day]) + b"".join(tables)})
        assert_as_in_python(changed, [(*here, 600, (), None, 20595 + i) for i in range(260)])


def test_streets_are_trimmed_and_lose_only_asciis_case():
    blob, here = first_of("v2/streets")
    terms = b"\x30" + pack_ints([7, 1]) + struct.pack("<I", street_key("Große Straße Ä") | 99 << 24)
    same = ["Große Straße Ä", " \tgroße STRAßE Ä\r\n\v\f"]
    others = ["Große Straße ä", "Große  Straße Ä", "Große Straße Ä\xa0", " ", "", None]
    queries = [(*here, None, ["primary"], None, None, street) for street in same + others]
    found = assert_as_in_python(with_sections(blob, {TERMS: terms}), queries)
    assert found[0] == found[1] != found[2]
    assert len(set(found[2:])) == 1


def test_covariates_that_are_odd_or_left_off():
    blob, here = first_of("v2/streets")
    numbers = [None, "", math.nan, -math.inf, math.inf, -0.0, 1e-42, 1, 1.5, 2.5, 3.25, 1e30]
    words = ["yes", "Yes", "True", "true", "TRUE", "1", "no", "No", "False", "false", "FALSE", "0"]
    values = [[name] for name in ("primary", " primary ", "Primary", "新", "", None)]
    values += [["secondary", number] for number in numbers]
    values += [["secondary", 2, word] for word in [*words, "YES", None]]
    assert len(set(assert_as_in_python(blob, [(*here, None, each) for each in values]))) > 8


def test_sites_by_position_south_and_west():
    counts = samples.history(sites=6).drop(columns="sensor_id")
    counts = counts[counts["time"].dt.day_of_week < 5].eval("lat = -lat").eval("lon = lon - 80")
    model = train(counts, experts=1)
    places = model.sites.positions.tolist()
    queries = [
        (lat, (lon + 180_000_000) % 360_000_000 - 180_000_000 + off, minute)
        for lat, lon in places
        for off in (0, 1)
        for minute in (0, 500, 8000, 10079)
    ]
    assert Expert(model.experts[0]).week.unseen
    assert Expert(model.experts[0]).week.site_row(None, *queries[0][:2]) >= 0
    assert_as_in_python(model.experts[0], queries)


@pytest.mark.parametrize("values", ["value * 1e-9", "value * 1e12", "value + 1e9", "7 + 0 * value"])
@pytest.mark.parametrize("with_time", [False, True])
def test_values_of_any_size(values, with_time):
    counts = samples.history(sites=6) if with_time else samples.city_sites()[:60]
    assert_model_as_in_python(train(counts.eval(f"value = {values}"), covariates=["road_class"]))


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_of_the_paper(kernel):
    assert_model_as_in_python(train_paper(samples.field(80), 3, 40, kernel))


def test_unknown_sections_are_skipped_only_if_optional():
    blob, here = first_of("v2/streets")
    query = (*here, None, ["primary"])
    later = with_sections(blob, {128: b"", 255: bytes(300)})
    assert CExpert(later).predict(*query) == CExpert(blob).predict(*query)
    with pytest.raises(Refused, match="UNKNOWN_VERSION"):
        CExpert(with_sections(blob, {127: b""}))


def test_each_refusal_of_bytes_has_its_status_and_closes_the_expert():
    blob, here = first_of("v2/streets")
    fields = sections_of(blob)[FIELDS]
    for status, other in {
        "NOT_AN_EXPERT": b"PK" + blob[2:],
        "DAMAGED": blob[:-1],
        "UNKNOWN_VERSION": sealed(b"LX\3" + blob[3:-4], {}),
        "OUT_OF_RANGE": with_sections(blob, {TERMS: b"\0" + pack_ints([24, 0])}),
        "FAILED_CHECK": with_sections(blob, {FIELDS: fields[:-1] + b"\x55"}),
        "NEEDS_EXACT": frozen("v1/paper").experts[0],
    }.items():
        expert = CExpert(blob, exact=False)
        with pytest.raises(Refused, match=status):
            expert.open(other)
        with pytest.raises(Refused, match="NOT_OPEN"):
            expert.predict(*here, None, ["primary"])


@pytest.mark.parametrize(
    ("status", "changed"),
    [
        ("OUTSIDE", {"lat_e6": 0}),
        ("OUTSIDE", {"lat_e6": -(2**31), "lon_e6": 2**31 - 1}),
        ("BAD_COVARIATES", {"covariates": []}),
        ("BAD_COVARIATES", {"covariates": ["primary", None]}),
        ("BAD_COVARIATES", {"covariates": [2]}),
        ("BAD_TIME", {"minute_of_week": None}),
        ("BAD_TIME", {"minute_of_week": 10080}),
        ("BAD_TIME", {"day": 1_800_000_000}),
    ],
)
def test_a_query_is_not_guessed_at(status, changed):
    blob, (lat, lon) = first_of("v1/hourly")
    query = {"lat_e6": lat, "lon_e6": lon, "minute_of_week": 0, "covariates": ["primary"]}
    CExpert(blob).predict(**query)
    with pytest.raises(Refused, match=status):
        CExpert(blob).predict(**query | changed)


def test_text_is_no_number():
    blob, here = first_of("v2/streets")
    with pytest.raises(Refused, match="BAD_COVARIATES"):
        CExpert(blob).predict(*here, None, ["primary", "2"])


@pytest.mark.parametrize(
    "compiler", ["gcc -std=c99 -O2", "clang -std=c99", "g++ -x c++ -std=c++11", "clang++ -x c++"]
)
def test_no_compiler_warns(compiler, tmp_path):
    name, *options = compiler.split()
    for exact in (0, 1):
        command = [tool(name), *options, *STRICT, f"-DLEAFCAST_EXACT={exact}", "-c", SOURCE]
        finished(command, tmp_path)
