"""Plain, ulab and viper side by side, on every interpreter that there is without a board."""

import json
import tempfile
from pathlib import Path
from typing import Any

from mpremote.transport_serial import SerialTransport

from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.bytecode import compiled
from coordinator.fleet.flashing.device import Device
from tests import interpreters, samples

SCRIPT = Path(__file__).parent / "scripts" / "time_expert.py"
DECODER = (
    "__init__",
    "cell",
    "covariates",
    "expert",
    "field",
    "interval",
    "kernel",
    "square",
    "terms",
    "time",
    "units",
    "week",
    "wire",
)


def case_files(repeats: int) -> dict[str, bytes]:
    """Each model's largest expert, asked at its reference point."""
    files, cases = {}, []
    for kind in ("positions", "class", "covariates", "streets", "hourly, many sites"):
        model = samples.model(kind)
        leaf = max(range(len(model.experts)), key=lambda each: len(model.experts[each]))
        covariates = ["primary", 1.7, "no"][: len(model.covariates)]
        street = "Avenue 1" if model.has_streets else None
        files[kind] = model.experts[leaf]
        cases.append(
            [
                kind,
                [*model.tree.references[leaf].tolist(), 480, covariates, None, None, street],
                repeats,
            ]
        )
    return files | {"cases.json": json.dumps(cases).encode()}


def report(interpreter: str, lines: list[Any]) -> None:
    plain = {name: spent for name, _, backend, spent, _ in lines if backend == "plain"}
    for name, size, backend, spent, allocated in lines:
        print(
            f"{interpreter:<18}{name:<20}{size:>6} B  {backend:<7}{spent:>9.1f} "
            f"us{plain[name] / spent:>7.1f} x{allocated:>7} B",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = interpreters.lay_out(Path(name), case_files(2000))
        report("Unix port", interpreters.on_unix(folder, SCRIPT))
        report("WebAssembly", interpreters.on_wasm(folder, SCRIPT))
    if interpreters.PICO_IMAGE:
        with interpreters.emulated_pico() as port:
            transport = SerialTransport(port)
            transport.enter_raw_repl()
            board = Device(transport)
            decoder = {
                path: data
                for path, data in image.sources().items()
                if path.startswith(tuple(f"edge/{each}" for each in DECODER))
            }
            board.install(compiled(decoder, board.mpy) | case_files(3))
            said, _ = transport.exec_raw(SCRIPT.read_text(), timeout=300)
            report("RP2040, emulated", [json.loads(line) for line in said.splitlines()])
