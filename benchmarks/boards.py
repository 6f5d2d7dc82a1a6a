"""Plain, ulab and viper side by side, on every interpreter that there is without a board."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.bytecode import compiled
from coordinator.model.model import Model
from coordinator.model.training import train
from edge import Expert
from tests import interpreters, samples
from tests.stepped_pico import SteppedPico

SCRIPT = Path(__file__).parent / "scripts" / "time_expert.py"
KINDS = ("positions", "class", "covariates", "streets", "hourly", "dense", "everything")
QUERIES = 20


def default_model(kind: str) -> Model:
    """The last two have a year, holidays and three fields.

    `dense` is daily, which leaves most room for support points. `everything` has a street and
    four covariates.
    """
    if kind not in KINDS[-2:]:
        return samples.model("hourly, many sites" if kind == "hourly" else kind)
    if kind == "dense":
        return train(samples.yearly(200, 420, 1440))
    counts = samples.yearly(96, 420, 60)
    site = counts["sensor_id"].str[1:].astype(int)
    counts = counts.assign(
        street="Avenue " + (site % 6).astype(str),
        lanes=site % 4 + 1,
        maxspeed=30 + site % 5 * 10,
        oneway=np.where(site % 3, "no", "yes"),
        value=counts["value"] * (1 + site % 6),
    )
    return train(counts, covariates=["road_class", "lanes", "maxspeed", "oneway"])


def case_files(kinds: list[str]) -> dict[str, bytes]:
    """Each model's expert with the most support points, asked all over its cell where no site is.

    No two queries share a place or a time, and the days span two years.
    """
    files = {}
    for kind in kinds:
        model = default_model(kind)
        points = [sum(len(each.points) for each in Expert(blob).fields) for blob in model.experts]
        leaf = int(np.argmax(points))
        table = samples.queries_for(model, 200 * QUERIES).drop_duplicates(["lat", "lon"])
        table = table.drop(columns="sensor_id", errors="ignore")
        if "maxspeed" in table:
            table["maxspeed"] = 30 + 10 * table["maxspeed"]
        own = table[model.predict(table)["leaf"].to_numpy() == leaf][:QUERIES]
        files[kind] = model.experts[leaf]
        files[f"{kind}.json"] = json.dumps(samples.edge_arguments(model, own)).encode()
    return files | {"kinds.json": json.dumps(kinds).encode()}


def report(interpreter: str, lines: list[Any]) -> None:
    print(
        f"{interpreter}: the first `prepare` takes {lines[0][0]:,} us and keeps {lines[0][1]:,} B"
    )
    for kind, size, backend, call, opening, mean, slowest, allocated in lines[1:]:
        print(
            f"{interpreter:<12}{kind:<11}{size:>5} B  {backend:<6}{call:<13}{mean:>8.0f} us, "
            f"at most{slowest:>7.0f};{allocated:>7} B; opens in{opening:>7} us",
            flush=True,
        )


if __name__ == "__main__":
    cases = case_files(sys.argv[1:] or list(KINDS))
    with tempfile.TemporaryDirectory() as name:
        folder = interpreters.lay_out(Path(name), cases)
        report("Unix port", interpreters.on_unix(folder, SCRIPT))
        report("WebAssembly", interpreters.on_wasm(folder, SCRIPT))
    if interpreters.PICO_IMAGE:
        pico = SteppedPico()
        edge = {path: data for path, data in image.sources().items() if path.startswith("edge/")}
        pico.install(compiled(edge, pico.mpy) | cases)
        report("RP2040", pico.lines(SCRIPT.read_text()))
