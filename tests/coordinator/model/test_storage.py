import json
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from coordinator.errors import InputError
from coordinator.model.format import storage
from tests import samples


@pytest.mark.parametrize("kind", ["covariates", "hourly", "paper", "signed"])
def test_a_model_survives_its_file_byte_for_byte(kind, saved, tmp_path):
    model, loaded = samples.model(kind), storage.load(saved(kind))
    queries = samples.queries_for(model, 100)
    pd.testing.assert_frame_equal(loaded.predict(queries), model.predict(queries))
    storage.save(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved(kind).read_bytes()


def test_a_damaged_file_is_refused_or_unharmed(saved):
    path, rng = saved("covariates"), np.random.default_rng(0)
    whole, refused = path.read_bytes(), 0
    for at in [*rng.integers(0, len(whole), 100), *range(len(whole) - 200, len(whole))]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 255]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            refused += 1
            with suppress(InputError):
                assert storage.load(path).experts == samples.model("covariates").experts
                refused -= 1
    assert refused > 400


def test_a_later_format_asks_for_an_upgrade(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "leafcast model", "version": 3}))
    with pytest.raises(InputError, match="upgrade"):
        storage.load(tmp_path / "model")


def test_an_export_leaves_no_expert_of_an_earlier_model(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for kind in ("positions", "hourly"):
        storage.export(samples.model(kind), tmp_path)
    assert {each.name for each in tmp_path.iterdir()} == {
        "0.expert",
        "1.expert",
        "2.expert",
        "cells.geojson",
        "notes.txt",
    }
