"""For tests on a `bench`: compares the coordinator's readings with what the sensor measured."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import combinations

from coordinator.fleet.store.ledger import Rank
from edge.log import UNDATED, interval_of

HOUR = 3600


def judge(bench, until, cuts=(), withheld_too=True):
    """A right row holds what was measured, to half an interval in time and a tenth in length.

    A clock that ran fast may have joined some readings into one.
    """
    measured, found, result = bench.measured, set(), Counter()
    middles = [(each.began + each.ended) / 2 for each in measured]
    excuses = [_precedes_a_cut(each, cuts) for each in measured]
    rows = bench.store.ledger.since().sort_values("minute")
    undated, last, bench.wrong = [], -1, []
    for row in rows.itertuples():
        if row.form & UNDATED:
            undated.append(row)
        elif run := _dated(row, measured, middles, found):
            found.update(run)
            if undated:
                bench.wrong += _between(undated, measured, range(last + 1, run[0]), excuses, found)
            undated, last = [], run[-1]
        else:
            bench.wrong.append(row)
    bench.wrong += _between(undated, measured, range(last + 1, len(measured)), excuses, found)
    due = [
        i
        for i, each in enumerate(measured)
        if each.ended < until - 2 * HOUR and (withheld_too or not each.withheld)
    ]
    bench.lost = [measured[i] for i in due if i not in found and not excuses[i]]
    result.update("lost at a power cut" if excuses[i] else "lost" for i in due if i not in found)
    result.update(
        measured=len(due),
        wrong=len(bench.wrong),
        undated=int((rows["form"] & UNDATED > 0).sum()),
        implied=int((rows["rank"] == Rank.IMPLIED).sum()),
    )
    return result


def _dated(row, measured, middles, found):
    seconds = 60 * interval_of(row.form)
    middle = 60 * row.minute + seconds * (row.shift + row.length / 2) / 1000
    near = bisect_left(middles, middle)
    runs = (range(i, i + n) for n in (1, 2, 3) for i in range(max(near - 3, 0), near + 2))
    off = {
        run: abs((measured[run[0]].began + measured[run[-1]].ended) / 2 - middle)
        for run in runs
        if run.stop <= len(measured)
        and found.isdisjoint(run)
        and row.low <= sum(measured[i].value for i in run) <= row.high
    }
    lengths = {run: sum(measured[i].ended - measured[i].began for i in run) for run in off}
    off = {
        run: each
        for run, each in off.items()
        if abs(lengths[run] / seconds - row.length / 1000) < 0.1
    }
    best = min(off, key=off.get, default=None)
    return best if best and off[best] <= seconds / 2 else None


def _between(rows, measured, stretch, excuses, found):
    """The rows with no time that hold nothing that was measured between their neighbours."""
    by_value, wrong = defaultdict(list), []
    for i in sorted(stretch, key=lambda i: (not excuses[i], not measured[i].withheld, -i)):
        by_value[measured[i].value].append(i)
    joined = []
    for row in rows:
        if row.length < 1500 and by_value[row.value]:
            found.add(by_value[row.value].pop())
        else:
            joined.append(row)
    for row in joined:
        left = [i for i in stretch if i not in found]
        runs = [*combinations(left, 2), *combinations(left, 1)]
        run = next((run for run in runs if sum(measured[i].value for i in run) == row.value), ())
        found.update(run)
        wrong += [row] * (not run)
    return wrong


def _precedes_a_cut(reading, cuts):
    cut = bisect_left(cuts, reading.ended)
    return cut < len(cuts) and cuts[cut] - reading.ended <= HOUR
