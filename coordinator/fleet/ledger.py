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
        pending: dict[int, Entry] = {}  # the surprises since the last period closed
        for received, body in self._store.reports(node):
            report = reports.parse(body)[1]
            if isinstance(report, reports.Status) or report.release not in manifests:
                continue
            manifest = manifests[report.release]
            settings = manifest.settings
            if not 0 < settings.start_of(report.slot) < _LATEST_UTC:
                continue
            if isinstance(report, reports.Period):
                if manifest.number not in sites:
                    blob, expert = self._expert(manifest.experts[0][0])
                    sites[manifest.number] = Site(manifest, expert, own_place(manifest, blob))
                news, pending = (
                    _replay(report, received, manifest, sites[manifest.number], pending),
                    {},
                )
            else:
                source = REPORTED if settings.strategy in ("stream", "batch") else UNCONFIRMED
                news = {
                    settings.start_of(slot): Entry(value, source, received, manifest)
                    for slot, value in enumerate(report.values, report.slot)
                    if value != reports.NOT_MEASURED
                }
                pending |= news if source == UNCONFIRMED else {}
            # A clock that was set back tells of an interval twice; what is confirmed stands.
            for start, entry in news.items():
                if start not in found or found[start].source == UNCONFIRMED:
                    found[start] = entry
        return found

    def _decode(self, name: bytes) -> tuple[bytes, Expert]:
        blob = self._store.expert(name)
        return blob, Expert(blob, trusted=True)


def _replay(
    period: reports.Period, received: int, manifest: Manifest, site: Site, sent: dict[int, Entry]
) -> dict[int, Entry]:
    """Run the node's tracker again. Unless every report of the period came, nothing is implied."""
    settings = manifest.settings
    tracker = shared_tracker(settings.strategy, settings.interval_minutes)
    first, end = settings.start_of(period.slot), settings.start_of(period.slot + period.slots)
    starts = range(first, end, settings.interval_seconds)
    if tracker is None or sum(start in starts for start in sent) != period.sent:
        return {}
    memory, found = list(period.memory), {}
    for i, start in enumerate(starts):
        usual, entry = site.usual(period.slot + i), sent.get(start)
        if entry:
            found[start] = Entry(entry.value, REPORTED, entry.known_at, manifest)
        elif not period.missing >> i & 1:
            found[start] = Entry(tracker.expect(memory, usual), IMPLIED, received, manifest)
        tracker.advance(memory, usual, entry.value if entry else None)
    return found
