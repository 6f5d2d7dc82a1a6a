"""10,000 seeded faults, on nodes that run `edge` and a real coordinator, all in memory."""

import sys
from collections import Counter

from joblib import Parallel, delayed

from benchmarks.measuring import show
from tests.soak import DAY, Soak

NODES, FAULTS = 100, 100


def played(seed: int) -> tuple[Counter[str], Counter[str]]:
    soak = Soak(seed)
    faults, found = soak.play(FAULTS)
    found["days"] = round((soak.utc - soak.start) / DAY)
    return faults, found


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 0
    faults, found = Counter(), Counter()
    for each in Parallel(-1)(delayed(played)(seed) for seed in range(first, first + NODES)):
        faults.update(each[0])
        found.update(each[1])
    show(
        "faults", faults.total(), ">= 10000", ", ".join(f"{n} {kind}" for kind, n in faults.items())
    )
    failures = ("wrong", "lost", "stranded")
    for name in dict.fromkeys([*failures, *found]):
        show(name, found[name], "0" * (name in failures), f"{found[name]:,}")
    sys.exit(any(found[name] for name in failures))
