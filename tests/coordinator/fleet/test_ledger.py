from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from coordinator.fleet.readings import gaps
from coordinator.fleet.readings.collection import Collection
from coordinator.fleet.readings.reports import parse
from coordinator.fleet.store import Store
from coordinator.fleet.store.ledger import Cover, joined
from edge.log import make_form
from edge.protocol import replies, reports
from edge.protocol.signing import Signer
from edge.units import MAX_READING
from tests import samples
from tests.bench import Bench

SPANS = st.lists(st.tuples(st.integers(0, 200), st.integers(1, 20)).map(lambda s: (s[0], sum(s))))


def minutes(spans):
    return {minute for span in spans for minute in range(*span)}


@given(SPANS, st.integers(0, 100), st.integers(0, 230))
def test_the_holes_are_what_no_span_covers(spans, start, until):
    ledger = Store().ledger
    for span in spans:
        ledger.cover(1, Cover.EXACT, [span])
    assert minutes(ledger.holes(1, Cover.TOLD, start, until)) == {*range(start, until)} - minutes(
        spans
    )
    assert not ledger.covered(1, Cover.UNMEASURED)


@given(SPANS.filter(bool), st.sampled_from([51, 512]))
def test_an_ask_covers_every_hole_and_fits_a_reply(spans, limit):
    spans = joined((30_000_000 + start, 30_000_000 + until) for start, until in spans)
    edges = gaps.as_edges(spans, limit)
    assert minutes(zip(edges[::2], edges[1::2], strict=True)) >= minutes(spans)
    assert len(replies.ask(Signer(b"key"), 8191, 30_000_000, edges)) <= limit


@given(
    st.integers(1 - MAX_READING, MAX_READING - 1),
    st.integers(28_000_000, 45_000_000),
    st.integers(-1000, 999),
    st.integers(500, 2000),
)
def test_any_reading_of_any_year_fits_11_bytes_and_reads_back(value, minute, shift, length):
    form = make_form(15, 2, True)
    frame = reports.readings_head(minute, form) + reports.value(
        (minute, shift, length, form, value)
    )
    [found] = parse(frame, 60 * minute + 100 * 86400).readings
    assert len(frame) <= 11
    assert (found[0], *found[3:]) == (minute, form, value)
    assert abs(found[1] - shift) <= 34
    assert abs(found[2] - length) <= 5


@given(st.integers(0x1F, 0x30), st.binary(max_size=20))
def test_any_bytes_are_a_report_or_a_value_error(kind, rest):
    with suppress(ValueError):
        assert parse(bytes([kind]) + rest, samples.MONDAY_UTC)


def test_a_collection_reads_only_what_is_new_and_agrees_with_a_fresh_one():
    bench = Bench("surprise")
    bench.readings[60] *= 4
    bench.deploy(samples.model("hourly"))
    bench.run(65)
    collection, cursor = Collection(bench.store), bench.store.ledger.cursor()
    assert collection.table()["source"].iloc[-1] == "unconfirmed"
    assert not collection.has_news()
    bench.run(8)
    assert len(bench.store.ledger.since(cursor)) == 24
    assert collection.table().equals(bench.table())
