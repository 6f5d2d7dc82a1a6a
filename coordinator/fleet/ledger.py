"""Works out every reading that the coordinator knows: those reported, and those implied."""

from dataclasses import dataclass
from functools import lru_cache

from coordinator.fleet.store import Store
from coordinator.tables.collected import IMPLIED, REPORTED, UNCONFIRMED
from edge import Expert, reports
from edge.manifest import Manifest
from edge.site import Site, own_place
from edge.trackers import shared_tracker

_LATEST_UTC = 2**33


@dataclass(slots=True)
class Entry:
    value: int
    source: str
    known_at: int  # UTC seconds
    manifest: Manifest


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._expert = lru_cache(64)(self._decode)

    def entries(self, node: str) -> dict[int, Entry]:
        """By the UTC start of the interval. What is absent is unknown."""
        manifests = {number: each.manifest for number, each in self._store.targets(node).items()}
        sites: dict[int, Site] = {}
        found: dict[int, Entry] = {}
        periods = []
        for received, body in self._store.reports(node):
            report = reports.parse(body)[1]
            if isinstance(report, reports.Status) or report.release not in manifests:
                continue
            manifest = manifests[report.release]
            settings = manifest.settings
            if not 0 < settings.start_of(report.slot) < _LATEST_UTC:
                continue
            if isinstance(report, reports.Period):
                periods.append((report, received, manifest))
                continue
            source = REPORTED if settings.strategy in ("stream", "batch") else UNCONFIRMED
            for slot, value in enumerate(report.values, report.slot):
                if value != reports.NOT_MEASURED:
                    found[settings.start_of(slot)] = Entry(value, source, received, manifest)
        for period, received, manifest in periods:
            if manifest.number not in sites:
                blob, expert = self._expert(manifest.experts[0][0])
                sites[manifest.number] = Site(manifest, expert, own_place(manifest, blob))
            _replay(period, received, manifest, sites[manifest.number], found)
        return found

    def _decode(self, name: bytes) -> tuple[bytes, Expert]:
        blob = self._store.expert(name)
        return blob, Expert(blob, trusted=True)


def _replay(
    period: reports.Period, received: int, manifest: Manifest, site: Site, found: dict[int, Entry]
) -> None:
    """Run the node's tracker again. Unless every report of the period came, nothing is implied."""
    settings = manifest.settings
    tracker = shared_tracker(settings.strategy, settings.interval_minutes)
    starts = range(
        settings.start_of(period.slot),
        settings.start_of(period.slot + period.slots),
        settings.interval_seconds,
    )
    sent = [found[start] for start in starts if start in found]
    if (
        tracker is None
        or len(sent) != period.sent
        or any(each.source != UNCONFIRMED for each in sent)
    ):
        return
    memory = list(period.memory)
    for i, start in enumerate(starts):
        usual, entry = site.usual(period.slot + i), found.get(start)
        if entry:
            entry.source = REPORTED
        elif not period.missing >> i & 1:
            found[start] = Entry(tracker.expect(memory, usual), IMPLIED, received, manifest)
        tracker.advance(memory, usual, entry.value if entry else None)
