import hmac
import math
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coordinator.model.training import train
from edge import Expert
from edge.expert.kernel.table import TABLE
from edge.protocol.manifest import Settings
from edge.protocol.signing import Signer
from edge.strategies.tolerant import bounds, differs
from edge.strategies.trackers import root
from edge.wire import Reader, pack_ints
from tests import samples


def resealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize("kind", ["covariates", "hourly", "paper"])
def test_any_flipped_byte_or_cut_is_refused(kind):
    blob = samples.model(kind).experts[0]
    for at in range(len(blob)):
        with pytest.raises(ValueError):
            Expert(blob[:at])
        with pytest.raises(ValueError):
            Expert(blob[:at] + bytes([blob[at] ^ 1 << at % 8]) + blob[at + 1 :])


@pytest.mark.parametrize("kind", ["covariates", "hourly", "paper"])
def test_damage_under_a_right_checksum_raises_nothing_but_value_error(kind):
    rng, blob = np.random.default_rng(0), samples.model(kind).experts[0]
    refused = 0
    for _ in range(1500):
        body = bytearray(blob[:-4])
        body[rng.integers(3, 300)] = rng.integers(256)
        refused += 1
        with suppress(ValueError):
            Expert(resealed(body))
            refused -= 1
    assert refused > 100


def test_an_unknown_version_is_named():
    body = bytearray(samples.model("positions").experts[0][:-4])
    body[2] = 9
    with pytest.raises(ValueError, match="version 9"):
        Expert(resealed(body))


def test_wrong_arithmetic_fails_the_self_check(monkeypatch):
    blob = samples.model("positions").experts[0]
    monkeypatch.setattr("edge.expert.kernel.plain.TABLE", [value * 9 // 10 for value in TABLE])
    with pytest.raises(ValueError, match="self-check"):
        Expert(blob)


@pytest.mark.parametrize("kind", ["positions", "signed", "paper"])
def test_every_position_in_the_area_has_exactly_one_cell(kind):
    model, rng = samples.model(kind), np.random.default_rng(0)
    experts = [Expert(blob) for blob in model.experts]
    corners = np.concatenate([model.tree.cell(leaf).outline for leaf in range(len(experts))])
    on_borders = (corners + np.roll(corners, 1, 0)) / 2
    positions = np.rint(np.vstack([corners, on_borders]).repeat(12, 0)).astype(int)
    positions += rng.integers(-2, 3, positions.shape)
    leaves = model.tree.route(positions)
    assert (leaves < 0).any()
    for (lat, lon), leaf in zip(positions.tolist(), leaves, strict=True):
        lon = (lon + 180_000_000) % 360_000_000 - 180_000_000
        assert [i for i, each in enumerate(experts) if each.covers(lat, lon)] == [leaf] * int(
            leaf >= 0
        )


def test_an_expert_does_not_extrapolate_or_guess_its_inputs():
    expert = Expert(samples.model("hourly").experts[0])
    here = expert.cell.lat_e6, expert.cell.lon_e6
    with pytest.raises(ValueError, match="outside"):
        expert.predict(0, 0, 480, ("primary",))
    with pytest.raises(ValueError, match="minute_of_week"):
        expert.predict(*here, covariates=("primary",))
    with pytest.raises(ValueError, match="1 covariates"):
        expert.predict(*here, minute_of_week=480)


def test_the_table_is_the_exponential():
    np.testing.assert_allclose(np.array(TABLE) + 11, 32778 * np.exp(-np.arange(512) / 64), atol=1)


@given(st.lists(st.integers(-(2**62), 2**62)))
def test_integers_survive_the_wire(values):
    reader = Reader(pack_ints(values))
    assert (reader.integers(len(values)), reader.more()) == (values, False)


@given(st.binary(min_size=32, max_size=32), st.binary())
def test_tags_are_hmac_sha256(key, body):
    assert Signer(key).tag(body, 16) == hmac.digest(key, body, "sha256")[:16]


@given(st.integers(0, 2**27))
def test_root_is_exact(count):
    assert root(count) == math.isqrt(count * 256)


@given(st.integers(0, 3000), st.integers(1, 3000), st.sampled_from([15, 60, 120]))
def test_differs_is_geh(a, b, minutes):
    geh = math.sqrt(2 * (a - b) ** 2 / (a + b) * 60 / minutes)
    settings = Settings("delta", 50, False, 0, minutes, minutes, 0, 0, 0)
    low, high = bounds(b, settings)
    assert differs(a, b, settings) == (geh >= 5 - 1e-12) == (not low <= a <= high)


def test_a_figure_past_32_bits_is_not_put_in_a_buffer():
    blob = train(samples.field(30).assign(value=5)).experts[0]
    expert = Expert(blob)
    with pytest.raises(OverflowError):
        expert.predict_into([0, 0, 0], expert.cell.lat_e6, expert.cell.lon_e6)
