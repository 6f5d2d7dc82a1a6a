"""One test holds numpy, plain Python, ulab, viper and C together."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.bytecode import compiled
from coordinator.fleet.flashing.device import open_device
from edge import Expert
from tests import c_library, cortex, interpreters, samples

KINDS = [
    "yearly",
    "temperatures",
    "positions",
    "covariates",
    "streets",
    "signed",
    "paper",
    "quarters",
    "hourly, many sites",
]
SCRIPT = interpreters.SCRIPTS / "answer_queries.py"
AGREEMENT = 0.001


def case(kind, count, in_float32=False):
    model = samples.model(kind)
    table = samples.queries_for(model, count)
    if in_float32:
        table = c_library.in_float32(table, model)
    host = model.predict(table)
    arguments = samples.edge_arguments(model, table)
    experts = [model.experts[leaf] for leaf in host["leaf"]]
    return experts, arguments, host[["mean", "lower", "upper"]].to_numpy(), model.sites.values.std()


def as_files(experts, arguments):
    names = {blob: f"{i}.expert" for i, blob in enumerate(set(experts))}
    lines = [
        json.dumps([names[blob], *query]) for blob, query in zip(experts, arguments, strict=True)
    ]
    return {name: blob for blob, name in names.items()} | {
        "queries.jsonl": "\n".join(lines).encode()
    }


def assert_agreement(lines, fastest, host, spread):
    assert lines[0] == fastest
    for backend in (fastest, "plain"):
        answers = [answer for name, answer in lines[1:] if name == backend]
        np.testing.assert_allclose(answers, host, rtol=0, atol=1e-9 * spread)


@pytest.mark.parametrize("kind", KINDS)
def test_plain_python_gives_the_hosts_answers(kind):
    experts, arguments, host, spread = case(kind, 400)
    answers = [Expert(blob).predict(*query) for blob, query in zip(experts, arguments, strict=True)]
    np.testing.assert_allclose(answers, host, rtol=0, atol=1e-9 * spread)


@pytest.mark.parametrize("kind", KINDS)
def test_c_gives_the_hosts_answers_to_a_floats_precision(kind):
    experts, arguments, host, _ = case(kind, 400, in_float32=True)
    opened = {blob: c_library.CExpert(blob) for blob in set(experts)}
    answers = [opened[blob].predict(*query) for blob, query in zip(experts, arguments, strict=True)]
    c_library.assert_close(answers, host, Expert(experts[0]).unit)


@pytest.mark.parametrize("kind", KINDS)
def test_c_agrees_on_an_emulated_cortex_m0(kind):
    is_exact = kind == "paper"
    experts, arguments, host, _ = case(kind, 3 if is_exact else 12, in_float32=True)
    opened = {blob: cortex.EmulatedExpert(blob, is_exact) for blob in set(experts)}
    answers = [opened[blob].predict(*query) for blob, query in zip(experts, arguments, strict=True)]
    c_library.assert_close(answers, host, Expert(experts[0]).unit)


@pytest.mark.parametrize("kind", KINDS)
def test_unix_port_agrees_in_a_small_heap(kind, tmp_path):
    experts, arguments, host, spread = case(kind, 100)
    found = interpreters.on_unix(
        interpreters.lay_out(tmp_path, as_files(experts, arguments)),
        SCRIPT,
        heap="64k" if kind in ("positions", "signed") else "80k",
    )
    assert_agreement(found, "viper", host, spread)


@pytest.mark.parametrize("kind", KINDS)
def test_ulab_agrees_with_32_bit_words(kind, tmp_path):
    experts, arguments, host, spread = case(kind, 60)
    found = interpreters.on_wasm(
        interpreters.lay_out(tmp_path, as_files(experts, arguments)), SCRIPT
    )
    assert_agreement(found, "ulab", host, spread)


@pytest.mark.parametrize(
    "kind", ["positions", "covariates", "streets", "signed", "hourly, many sites"]
)
def test_the_ulab_path_agrees_in_float32(kind, monkeypatch):
    """A board's ulab is as wide as its float; numpy stands in for that build."""
    narrow = SimpleNamespace(
        **{name: getattr(np, name) for name in ("minimum", "maximum", "min", "floor", "dot")}
    )
    narrow.array = lambda values: np.array(values, np.float32)
    narrow.zeros = lambda count: np.zeros(count, np.float32)
    narrow.interp = lambda *arrays: np.interp(*arrays).astype(np.float32)
    monkeypatch.setitem(sys.modules, "ulab", SimpleNamespace(numpy=narrow))
    experts, arguments, host, spread = case(kind, 200)
    try:
        answers = [
            Expert(blob, "ulab").predict(*query)
            for blob, query in zip(experts, arguments, strict=True)
        ]
    finally:
        del sys.modules["edge.expert.kernel.ulab"]
    np.testing.assert_allclose(np.float32(answers), host, rtol=0, atol=AGREEMENT * spread)


def test_an_emulated_pico_agrees_in_float32(pico):
    with open_device(pico) as board:
        cases = [case(kind, 2) for kind in KINDS]
        names = {
            blob: f"data/{i}" for i, blob in enumerate({blob for each in cases for blob in each[0]})
        }
        decoder = {name: data for name, data in image.sources().items() if name.startswith("edge/")}
        board.install(compiled(decoder, board.mpy) | {name: blob for blob, name in names.items()})
        for experts, arguments, host, spread in cases:
            found = [
                board.predict(names[blob], tuple(query))
                for blob, query in zip(experts, arguments, strict=True)
            ]
            assert {backend for backend, _ in found} == {"viper"}
            np.testing.assert_allclose(
                [answer for _, answer in found], host, rtol=0, atol=AGREEMENT * spread
            )
