"""What the benchmarks share."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import pandas as pd

from coordinator.tables.counts.reading import read_counts

T = TypeVar("T")
DATA = Path(os.environ.get("LEAFCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def counts(name: str) -> pd.DataFrame:
    return read_counts([DATA / "counts" / f"{name}.csv.gz"])


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def show(name: str, value: float, target: str = "", detail: str = "") -> None:
    print(
        f"{name:<58}{value:>10.4g}  {f'target {target}' if target else '':<18}{detail}", flush=True
    )


def peak_bytes(module: str, *arguments: str | Path) -> tuple[int, str]:
    """Of a module's process and all that it starts, together; and the little that it prints."""
    peak, command = 0, [sys.executable, "-m", module, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, _resident_bytes(process.pid))
            time.sleep(0.02)
        assert not process.returncode
        return peak, process.communicate()[0]


def _resident_bytes(pid: int) -> int:
    """Of a process and all that it started."""
    with suppress(OSError, IndexError):  # it has just ended
        own = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        children = " ".join(
            each.read_text() for each in Path(f"/proc/{pid}/task").glob("*/children")
        )
        return 1024 * int(own) + sum(_resident_bytes(int(each)) for each in children.split())
    return 0
