"""What the benchmarks share."""

import os
import time
from collections.abc import Callable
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
