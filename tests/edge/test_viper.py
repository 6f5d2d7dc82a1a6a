"""The machine code of edge/expert/viper against the plain definition. It takes no heap."""

import json
import math
from array import array
from contextlib import suppress

import numpy as np
import pytest

from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.bytecode import compiled, own_bytecode
from coordinator.model.format.encoding import STANDARD_BITS
from coordinator.model.training import train
from edge import Expert
from tests import interpreters, samples
from tests.edge.test_expert import resealed
from tests.stepped_pico import SteppedPico

SCRIPT = interpreters.SCRIPTS / "predict_locked.py"
KINDS = ["positions", "signed", "covariates", "streets", "quarters", "yearly", "temperatures"]
KINDS += ["hourly, many sites"]
AGREEMENT = 0.001 * 2**STANDARD_BITS  # units
NUMBERS = [-1e30, -3, -0.0, 0, 1, 2, 2.5, 3, 1e-30, 1e30, None, "", "NaN"]
CLASSES = [" primary\t", "Primary", "straße €𝄞", "", None, "yes", "TRUE", "0", "no"]
STREETS = [" avenue 1 ", "AVENUE 2\n", "Allée [3]", " ", "", None]


def asked(kind, count, seed=0):
    """(blob, query). Odd values are mixed in, and the numbers are exact in float32."""
    model, rng = samples.model(kind), np.random.default_rng(seed)
    table = samples.queries_for(model, count, seed)
    found = []
    for leaf, query in zip(
        model.predict(table)["leaf"], samples.edge_arguments(model, table), strict=True
    ):
        for i, coding in enumerate(model.codings):
            odd = [*NUMBERS, *coding.knots] if coding.knots else CLASSES
            value = odd[rng.integers(len(odd))] if rng.random() < 0.4 else query[3][i]
            query[3][i] = float(np.float32(value)) if isinstance(value, float) else value
        if model.codings and model.codings[-1].is_optional and rng.random() < 0.2:
            query[3].pop()
        if rng.random() < 0.3:
            query[6] = STREETS[rng.integers(len(STREETS))]
        if model.timing and rng.random() < 0.3:
            query[5] = [None, query[5] + 3000, query[5] - 3000, 0, 60_000][rng.integers(5)]
        found.append((model.experts[leaf], query))
    return sorted(found, key=lambda each: each[0])


def mutants(kind, count, seed=0):
    """The same with bytes changed at random, which gives numbers that no training would."""
    rng, found = np.random.default_rng(seed), []
    for blob, query in asked(kind, count, seed):
        body, expert = bytearray(blob[:-4]), Expert(blob)
        is_free = np.ones(len(body), bool)
        # Machines differ in a shift by 32 or more, and the rest holds nothing but plain values.
        spared = [part for field in expert.fields for part in (field.shapes, field.points)]
        for part in spared + ([expert.week.profiles] if expert.week else []):
            is_free[blob.index(part) : blob.index(part) + len(part)] = False
        for at in rng.choice(np.flatnonzero(is_free)[4:], 12):
            changed = body.copy()
            changed[at] = changed[at] & 128 | rng.integers(128)
            with suppress(ValueError, OverflowError):
                answer = plainly(resealed(changed), query)
                if answer and all(abs(each) < 1e15 for each in answer):
                    body = changed
        found.append((resealed(body), query))
    return found


def plainly(blob, query):
    covariates = [math.nan if each == "NaN" else each for each in query[3]]
    expert = Expert(blob, trusted=True)
    return expert.predict(*query[:3], covariates, *query[4:]) if expert.covers(*query[:2]) else None


def as_files(cases):
    names = {blob: str(i) for i, blob in enumerate(dict(cases))}
    lines = [json.dumps([names[blob], *query], ensure_ascii=False) for blob, query in cases]
    files = {name: blob for blob, name in names.items()}
    return files | {"queries.jsonl": "\n".join(lines).encode()}


def on_unix(cases, folder):
    return interpreters.on_unix(interpreters.lay_out(folder, as_files(cases)), SCRIPT)


def assert_agreement(cases, found, precision):
    """Returns the share that needed no heap."""
    for (blob, query), (integers, floats) in zip(cases, found, strict=True):
        answer = np.array(plainly(blob, query))
        units = answer / Expert(blob, trusted=True).unit
        slack = precision * np.abs(answer).max()
        np.testing.assert_allclose(floats, answer, rtol=0, atol=slack, err_msg=str(query))
        if integers:
            assert integers[0] == units[0], query
            slack = max(AGREEMENT, 1e-4 * np.abs(units).max())
            np.testing.assert_allclose(integers, units, rtol=0, atol=slack, err_msg=str(query))
    return np.mean([bool(integers) for integers, _ in found])


@pytest.mark.parametrize("kind", KINDS)
def test_with_the_heap_locked_it_gives_the_plain_answers(kind, tmp_path):
    cases = asked(kind, 600)
    assert assert_agreement(cases, on_unix(cases, tmp_path), 1e-12) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_odd_experts_get_the_plain_answers_too(kind, tmp_path):
    cases = mutants(kind, 60)
    assert assert_agreement(cases, on_unix(cases, tmp_path), 1e-12) > 0.3


def test_every_day_of_three_years_is_of_the_same_kind(tmp_path):
    blob = samples.model("yearly").experts[0]
    expert = Expert(blob)
    here, first = (expert.cell.lat_e6, expert.cell.lon_e6), expert.timing.holidays.first_day
    days = range(first - 5, first + 1100)
    assert {expert.timing.holidays.kind_of(day) for day in days} > set(range(5))
    cases = [(blob, [*here, (day + 3) % 7 * 1440 + 720, [], None, day, None]) for day in days]
    assert assert_agreement(cases, on_unix(cases, tmp_path), 1e-12) == 1


def test_what_words_cannot_hold_is_answered_plainly_and_what_is_wrong_is_refused(tmp_path):
    sites = samples.field(40)
    far_from_zero = train(sites.assign(value=sites["value"] + 100_000), experts=1).experts[0]
    wide = train(samples.field(40, lat=10, degrees=40), experts=1).experts[0]
    cases = [
        (far_from_zero, [48_050_000, 11_050_000, None, [], None, None, None]),
        (wide, [12_000_000, 13_000_000, None, [], None, None, None]),
    ]
    assert assert_agreement(cases, on_unix(cases, tmp_path), 1e-12) == 0
    blob, query = asked("hourly, many sites", 1)[0]
    wrong = [[0, 0, *query[2:]], [*query[:2], None, *query[3:]], [*query[:3], [], *query[4:]]]
    assert on_unix([(blob, each) for each in wrong], tmp_path) == [[None, None]] * 3


def test_a_huge_knot_does_not_blur_the_small_ones(tmp_path):
    sites = samples.field(60).assign(lanes=[1, 2, 3, 1e25] * 15)
    sites["value"] += sites["lanes"].clip(upper=4) * 10
    blob = train(sites, experts=1, covariates=["lanes"]).experts[0]
    cases = [(blob, [48_050_000, 11_050_000, None, [n], None, None, None]) for n in (0.5, 1.5, 3)]
    assert assert_agreement(cases, on_unix(cases, tmp_path), 1e-12) == 0


def test_without_machine_code_it_still_fills_the_buffer():
    blob, query = asked("streets", 1)[0]
    expert, out = Expert(blob), array("i", [0, 0, 0])
    assert not expert.prepare()
    expert.predict_into(out, *query)
    np.testing.assert_allclose(out, np.array(expert.predict(*query)) / expert.unit, atol=0.5)


@pytest.mark.parametrize("processor", [4, 7, 10, 11], ids=["pico", "pico2", "esp32", "esp32c3"])
def test_it_compiles_for_every_board(processor):
    version, minor = own_bytecode()
    files = compiled(image.sources(), processor << 10 | minor << 8 | version)
    assert files["edge/expert/viper/query.mpy"][2] >> 2 == processor


@pytest.mark.slow
@pytest.mark.skipif(not interpreters.PICO_IMAGE, reason="LEAFCAST_PICO_UF2 names no image")
def test_an_emulated_pico_agrees_in_words_of_32_bits_with_its_heap_locked():
    usual = []
    for kind in KINDS:
        cases = asked(kind, 400)
        usual += [each for each in cases if each[0] == cases[0][0]][:25]
    odd = [each for kind in ("streets", "yearly", "temperatures") for each in mutants(kind, 6)]
    pico = SteppedPico()
    edge = {name: data for name, data in image.sources().items() if name.startswith("edge/")}
    pico.install(compiled(edge, pico.mpy) | as_files(usual + odd))
    found = pico.lines(SCRIPT.read_text())
    assert assert_agreement(usual, found[: len(usual)], 1e-5) == 1
    assert assert_agreement(odd, found[len(usual) :], 1e-5) > 0.3
