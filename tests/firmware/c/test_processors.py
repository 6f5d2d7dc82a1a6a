"""The library's size and cost on an emulated Cortex-M0+, and its answers with a 16-bit int."""

import subprocess

import pytest
from unicorn import UC_HOOK_CODE

from coordinator.model.format import storage
from tests import cortex, interpreters, samples
from tests.c_library import STRICT, frozen, tool

STACK_BYTES = 640


def test_it_takes_8_kb_with_all_that_it_pulls_in_and_no_ram():
    library = cortex.library()
    assert library.own_bytes < library.flash_bytes <= 8192
    assert library.ram_bytes == 0


@pytest.mark.parametrize(
    ("kind", "most"),
    [
        ("positions", 20_000),
        ("covariates", 20_000),
        ("streets", 20_000),
        ("hourly, many sites", 40_000),
        ("yearly", 40_000),
    ],
)
def test_a_prediction_keeps_to_its_instructions_and_stack(kind, most):
    model = samples.model(kind)
    instructions, stack_bytes = cortex.costs(model, samples.queries_for(model, 20))
    assert 1000 < min(instructions) <= max(instructions) <= most
    assert 0 < stack_bytes <= STACK_BYTES


def test_counting_by_blocks_is_counting_each_instruction():
    model, steps = frozen("v2/yearly"), []
    expert = cortex.EmulatedExpert(model.experts[0])
    expert.core.hook_add(UC_HOOK_CODE, lambda *step: steps.append(step))
    expert.core.ctl_flush_tb()
    expert.predict(*model.tree.references[0].tolist(), 480)
    assert expert.instructions == len(steps)


@pytest.mark.parametrize("name", ["v1/hourly", "v1/signed", "v2/streets", "v2/yearly"])
def test_the_example_passes_on_a_simulated_arduino_uno(name, tmp_path):
    model, compiler = frozen(name), [tool("avr-gcc"), "-std=c99", "-mmcu=atmega328p", "-Os"]
    storage.export(model, tmp_path, as_c=True)
    interpreters.finished([*compiler, *STRICT, "-c", "leafcast.c"], tmp_path)
    sources = ["leafcast.o", "example.c", interpreters.SCRIPTS / "example_on_avr.c"]
    interpreters.finished([*compiler, "-Dmain=example", *sources], tmp_path)
    command = [tool("simavr"), "-m", "atmega328p", "-f", "16000000", tmp_path / "a.out"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "{0} of {0} experts agree".format(len(model.experts)) in done.stdout + done.stderr
