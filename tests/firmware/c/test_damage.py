"""Damaged bytes are refused or harmless, under the address and undefined-behaviour sanitizers."""

import struct
import subprocess
import zlib
from functools import cache

import numpy as np
import pytest

from coordinator.model.format.encoding import sealed, sections_of
from edge import Expert
from edge.wire import pack_ints
from tests import interpreters
from tests.c_library import FOLDER, SOURCE, CExpert, Refused, Status, frozen, tool

SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
EXTREMES = [sign * 2**bits for bits in (0, 7, 15, 20, 30, 31, 47, 62, 63, 69) for sign in (1, -1)]
SEEDS = ["v1/hourly", "v1/signed", "v1/paper", "v2/streets", "v2/yearly"]


def mutated(data, rng):
    data = bytearray(data)
    # The numbers that shape a section come first.
    at = rng.integers(min(len(data), 24) if rng.random() < 0.5 else len(data))
    match rng.integers(6):
        case 0:
            del data[at : at + rng.integers(1, 9)]
        case 1:
            data[at:at] = rng.bytes(rng.integers(1, 9))
        case 2 | 3:
            end = next((i for i in range(at, len(data)) if data[i] < 128), at)
            data[at : end + 1] = pack_ints([EXTREMES[rng.integers(20)] - int(rng.integers(2))])
        case 4:
            data[at] ^= 1 << rng.integers(8)
        case 5:
            data[at] = rng.choice([0, 1, 127, 128, 255])
    return bytes(data)


def mutant(blob, rng):
    """With a right CRC; mostly with right sizes of sections too."""
    if (sections := sections_of(blob)) and rng.random() < 0.8:
        tag = int(rng.choice(list(sections)))
        if rng.random() < 0.9:
            return sealed(blob[:4], sections | {tag: mutated(sections[tag], rng)})
        sections[int(rng.choice([*range(12), 128, 255]))] = sections.pop(tag)
        return sealed(blob[:4], sections)
    return sealed(mutated(blob[:-4], rng)[: None if rng.random() < 0.9 else rng.integers(99)], {})


def python_accepts(blob):
    try:
        return bool(Expert(blob))
    except ValueError:
        return False


@cache
def fuzzer(folder):
    sources = [interpreters.SCRIPTS / "fuzz_expert.c", SOURCE]
    options = [*SANITIZED, "-O1", "-DLEAFCAST_EXACT=1", f"-I{FOLDER}", "-o", "fuzzer"]
    interpreters.finished([tool("gcc"), *options, *sources, "-lm"], folder)
    return folder / "fuzzer"


@pytest.mark.parametrize("name", SEEDS)
def test_damage_under_a_right_crc_is_harmless_and_judged_as_in_python(name, tmp_path_factory):
    rng, blob = np.random.default_rng(zlib.crc32(name.encode())), frozen(name).experts[0]
    blobs = [mutant(blob, rng) for _ in range(2000)]
    stream = b"".join(struct.pack("<I", len(each)) + each for each in blobs)
    program = fuzzer(tmp_path_factory.getbasetemp())
    done = subprocess.run([program], input=stream, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    status, predictions = np.array(done.stdout.split(), int).reshape(-1, 2).T
    in_python = np.array(list(map(python_accepts, blobs)))
    # Python's integers have no bounds.
    is_judged = status != Status.OUT_OF_RANGE
    np.testing.assert_array_equal(status[is_judged] == Status.OK, in_python[is_judged])
    assert in_python[~is_judged].sum() < 0.1 * len(blobs)
    assert min((predictions > 0).sum(), (status == Status.DAMAGED).sum()) > 0.05 * len(blobs)


@pytest.mark.parametrize("name", SEEDS)
def test_any_flipped_byte_or_cut_is_refused(name):
    blob = frozen(name).experts[0]
    for at in range(len(blob)):
        for damaged in (blob[:at], blob[:at] + bytes([blob[at] ^ 1 << at % 8]) + blob[at + 1 :]):
            with pytest.raises(Refused, match=r"DAMAGED|NOT_AN_EXPERT"):
                CExpert(damaged)
