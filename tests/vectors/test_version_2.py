"""The bytes of version 2. `python -m tests.vectors.test_version_2` writes them anew."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coordinator.fleet.readings.collection import Collection
from coordinator.fleet.store import Store
from coordinator.fleet.store.database import Database
from coordinator.model.format import storage
from edge import Expert
from edge.protocol import updates
from edge.protocol.signing import Signer, digest
from tests import samples
from tests.bench import SMALLEST, Bench

FROZEN = Path(__file__).parent / "v2"
ANSWERS = ["mean", "lower", "upper"]
RUNS = {
    "mailbox": {"strategy": "surprise", "fast": 0.02},
    "silent": {"strategy": "silent"},
    "frames": {"strategy": "delta", "lorawan": SMALLEST},
}


def played(name):
    """With a fixed secret and a frozen model, every byte follows from the formats."""
    site = {"sensor_id": "S0000", "lat": 50.002538, "lon": 9.993202, "road_class": "secondary"}
    bench = Bench(site=site, **RUNS[name])
    bench.readings = [40 + 37 * hour % 900 for hour in range(60)]
    bench.readings[9] = None
    model = storage.load(FROZEN / "hourly.leafcast")
    (bench.flash if bench.network else bench.deploy)(model)
    if bench.network:
        bench.run(1)
        bench.reporting = bench.reporting.model_copy(update={"tolerance_geh": 4})
        bench.deploy(model)
    bench.run(27)
    bench.backfill()
    bench.run(1)
    return bench


def in_hex(bench):
    """Of the experts and their chunks, which are frozen apart, only the start."""
    prefix = bench.member.prefix
    parts = {f"file {name}": data for name, data in bench.storage.files.items()}
    parts |= {
        f"topic {name.removeprefix(prefix)}": data for name, data in bench.broker.messages.items()
    }
    parts = {
        name: data[:24] if "x-" in name or "part/" in name else data for name, data in parts.items()
    }
    frames = dict.fromkeys(
        [
            *(frame for _, frame in bench.sent),
            *bench.requests[-3:],
            *getattr(bench, "downlinks", []),
        ]
    )
    found = {name: data.hex() for name, data in sorted(parts.items())}
    return found | {
        "remembered": bench.storage.scratch.hex(),
        "frames": [each.hex() for each in frames],
    }


def update_in_hex():
    """Each form of an update, from fixed values."""
    node, salt, mark, code = Signer(bytes(32)), b"s" * 16, b"m" * 16, b"print('hook')\n"
    file, stamp, number = (digest(code), len(code)), 2**59 + 7, 1_800_000_000_000
    listing = updates.pack_listing({"user_hook.py": file, "edge/wire.mpy": (bytes(16), 713)})
    offer = updates.Offer(number, stamp, 6, salt, mark, (digest(listing), len(listing)), file)
    parcel = updates.Parcel(Signer(salt), file[0], True)
    forms = {
        "offer": offer.pack(node, 1_700_000_000),
        "listing": listing,
        parcel.topic(0): parcel.part(code, 0),
        "installed": updates.pack_installed(number, stamp, mark),
        "failure": updates.pack_failure(node, (number, updates.RAISED, 1, number, 6), "KeyError"),
    }
    return {name: data.hex() for name, data in forms.items()}


def test_an_update_has_the_frozen_bytes():
    assert update_in_hex() == json.loads((FROZEN / "update.json").read_text())


@pytest.mark.parametrize("name", RUNS)
def test_a_node_and_its_coordinator_write_the_frozen_bytes(name):
    assert in_hex(played(name)) == json.loads((FROZEN / f"{name}.json").read_text())


def test_a_frozen_store_gives_its_table(tmp_path):
    with closing(Store(Database(shutil.copy(FROZEN / "fleet.db", tmp_path)))) as store:
        assert Collection(store).table().to_csv(index=False) == (FROZEN / "fleet.csv").read_text()


def test_a_frozen_model_gives_the_answers_of_version_1():
    table = pd.read_csv(FROZEN.with_name("v1") / "hourly.csv", parse_dates=["time"])
    model = storage.load(FROZEN / "hourly.leafcast")
    assert model.predict(table)["mean"].tolist() == pytest.approx(table["mean"].tolist())


@pytest.mark.parametrize("kind", ["yearly", "streets"])
def test_frozen_models_with_every_section_answer_alike_on_the_host_and_by_their_experts(kind):
    model = storage.load(FROZEN / f"{kind}.leafcast")
    table = pd.read_csv(FROZEN / f"{kind}.csv", parse_dates=["time"] if model.timing else [])
    asked = zip(table["leaf"], samples.edge_arguments(model, table), strict=True)
    for found in (
        model.predict(table)[ANSWERS],
        [Expert(model.experts[i]).predict(*q) for i, q in asked],
    ):
        np.testing.assert_allclose(found, table[ANSWERS], rtol=1e-9)


if __name__ == "__main__":
    for kind in ("yearly", "streets"):
        model = samples.model(kind)
        storage.save(model, FROZEN / f"{kind}.leafcast")
        table = samples.queries_for(model, 60)
        if model.timing:
            table.loc[:9, "time"] = pd.date_range("2026-12-23 12:00", periods=10)
        table.join(model.predict(table)).to_csv(FROZEN / f"{kind}.csv", index=False)
    storage.save(
        storage.load(FROZEN.with_name("v1") / "hourly.leafcast"), FROZEN / "hourly.leafcast"
    )
    for name in RUNS:
        (FROZEN / f"{name}.json").write_text(json.dumps(in_hex(played(name)), indent=1) + "\n")
    (FROZEN / "update.json").write_text(json.dumps(update_in_hex(), indent=1) + "\n")
    bench = played("mailbox")
    (FROZEN / "fleet.db").write_bytes(bench.store.db._db.serialize())
    (FROZEN / "fleet.csv").write_text(bench.table().to_csv(index=False))
