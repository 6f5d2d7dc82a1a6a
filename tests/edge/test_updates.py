from dataclasses import replace

import numpy as np
import pytest

from coordinator.fleet.releases import roll_back
from coordinator.model.training import train
from edge.protocol import replies, reports
from edge.protocol.signing import Signer
from edge.release import expert_file
from tests import samples
from tests.bench import Bench, PowerCut
from tests.edge.test_expert import resealed

CHECK = [bytes([each]) for each in (reports.WANT_OFFER, reports.WANT_ASK, reports.WANT_UPDATE)]


@pytest.fixture(scope="module")
def other():
    counts = samples.history()
    return train(counts.assign(value=counts["value"] * 2), covariates=["road_class"])


@pytest.fixture
def bench():
    bench = Bench()
    bench.deploy(samples.model("hourly"))
    bench.run(1)
    bench.requests.clear()
    return bench


def chunks(bench):
    """The requests for parts of experts."""
    manifest = bench.store.target(bench.post.name).manifest.name()
    return [
        each for each in bench.requests if each[0] == reports.WANT_CHUNK and manifest not in each
    ]


def test_a_node_takes_and_confirms_a_release_at_its_first_start(bench):
    standing = bench.standing()
    assert (bench.release, standing.finished, standing.battery_volts) == (1, True, 3.7)


def test_a_silent_node_checks_daily_and_fetches_only_the_offers_and_the_ask(bench):
    bench.run(72)
    assert np.diff(bench.opened).tolist() == [86400] * 3
    assert bench.requests == CHECK * 3


def test_a_node_that_slept_for_a_year_checks_on_waking(bench, other):
    bench.deploy(other)
    bench.utc += 365 * 86400
    bench.run(1)
    assert bench.release == 2


def test_only_changed_experts_cross_the_radio(bench, other):
    old = samples.model("hourly")
    changed = next(blob for blob in reversed(other.experts))
    bench.deploy(replace(old, experts=[*old.experts[:-1], changed]))
    bench.run(24)
    assert (bench.release, len(chunks(bench))) == (2, -(-len(changed) // 507))


def test_a_rollback_needs_no_transfer_and_has_a_new_number(bench, other):
    before = bench.node.release.manifest.experts
    bench.deploy(other)
    bench.run(24)
    roll_back(bench.store, bench.utc)
    bench.coordinator.publish()
    bench.requests.clear()
    bench.run(6 * 24)
    assert (bench.release, chunks(bench)) == (3, [])
    assert bench.node.release.manifest.experts == before


def test_a_transfer_resumes_where_it_broke(bench, other):
    bench.deploy(other)

    def flaky(name, payload):
        if name[0] == reports.WANT_CHUNK and len(bench.requests) % 7 == 6:
            bench.requests[-1] = CHECK[0]
            raise OSError
        return payload

    bench.meddle = flaky
    bench.run(60, rebuild=True)
    assert bench.release == 2
    assert len(chunks(bench)) == len(set(chunks(bench)))


def test_a_power_cut_at_any_write_leaves_the_old_release_or_the_new(other):
    seen = set()
    for write in range(1, 200):
        bench = Bench()
        bench.deploy(samples.model("hourly"))
        bench.run(1)
        bench.deploy(other)
        bench.storage.cut_at_write = bench.storage.writes + write
        try:
            bench.run(24)
            break
        except PowerCut:
            bench.is_open = False
            bench.boot(cold=True)
        assert bench.node.release.is_whole()
        seen.add(bench.release)
        bench.run(25)
        assert bench.standing().release == 2
    assert seen == {1, 2}


def test_a_damaged_expert_falls_back_to_the_last_good_release_and_is_fetched_again(bench, other):
    bench.deploy(other)
    bench.run(24)
    bench.storage.files[expert_file(bench.node.release.manifest.experts[0][0])] = b"rot"
    bench.boot(cold=True)
    assert bench.release == 1
    bench.run(1)
    assert (bench.release, bench.node.release.is_whole()) == (2, True)


def test_a_manifest_signed_with_another_key_is_refused(bench, other):
    bench.deploy(other)
    manifest = bench.store.target(bench.post.name).manifest
    forged = replies.chunk(manifest.name(), 0, Signer(bytes(32)).sign(manifest.pack(), 16))
    bench.meddle = lambda request, reply: forged if request[0] == reports.WANT_CHUNK else reply
    bench.run(24)
    assert (bench.release, chunks(bench)) == (1, [])
    assert "signature" in bench.standing().refusal


@pytest.mark.parametrize("number", [1, 3], ids=["with its own offer", "with a forged offer"])
def test_an_old_release_cannot_be_replayed(bench, other, number):
    old, topic = dict(bench.broker.messages), bench.member.prefix + "down/release"
    bench.deploy(other)
    bench.run(24)
    bench.broker.messages = old | {
        topic: replies.offer(number, *replies.read_offer(old[topic])[1:])
    }
    bench.boot(cold=True)
    bench.run(48)
    assert bench.release == 2
    assert ("older" in bench.standing().refusal) == (number == 3)


@pytest.mark.parametrize(("at", "reason"), [(2, "too old"), (-200, None)])
def test_an_expert_that_the_node_cannot_use_is_refused_once(bench, at, reason):
    static = samples.model("positions")
    bodies = [bytearray(blob[:-4]) for blob in static.experts]
    for body in bodies:
        if reason:
            body[at] = 9
        else:
            body[-34] ^= 1  # the check value
    bench.deploy(replace(static, experts=list(map(resealed, bodies))))
    bench.run(24)
    assert (bench.release, bench.standing().finished) == (1, False)
    assert (reason or "self-check") in bench.standing().refusal
    bench.requests.clear()
    bench.run(48)
    assert bench.requests == CHECK * 2


def test_a_node_backs_off_while_the_link_is_away_and_predicts_on(bench):
    bench.online = False
    bench.run(48)
    assert np.diff(bench.opened[1:7]).tolist() == [60, 240, 960, 3840, 14400]
    assert len(bench.predictions) == 49
    bench.online = True
    bench.run(4)
    assert bench.standing().last_contact_utc >= bench.start + 49 * 3600


def test_a_node_answers_for_all_its_cells_and_for_no_other_place(bench):
    model = samples.model("hourly")
    table = samples.queries_for(model, 40).assign(
        time=samples.FIRST_DAY + np.timedelta64(21 * 24 + 1, "h")
    )
    answers = [
        bench.node.answer(lat, lon, kinds, site)
        for lat, lon, _, kinds, site, *_ in samples.edge_arguments(model, table)
    ]
    np.testing.assert_allclose(answers, model.predict(table)[["mean", "lower", "upper"]])
    assert bench.node.answer(0, 0, ("primary",)) is None
    assert bench.requests == []


@pytest.mark.parametrize("lost", ["since", "down/part"])
def test_what_the_broker_lost_of_a_release_is_published_again(bench, other, lost):
    earlier = dict(bench.broker.messages)
    bench.deploy(other)
    kept = {topic: each for topic, each in bench.broker.messages.items() if lost not in topic}
    bench.broker.messages = earlier if lost == "since" else kept
    bench.run(49)
    assert bench.standing().release == 2


def test_a_streaming_node_with_no_room_for_a_release_backs_off(other):
    bench = Bench("stream", interval_minutes=15)
    bench.deploy(samples.model("hourly"))
    bench.run(1)
    bench.deploy(other)
    append = bench.storage.append

    def full(name, data):
        if name.startswith("p-"):
            raise OSError(28)
        append(name, data)

    bench.storage.append = full
    bench.run(72)
    assert "no room" in bench.standing().refusal
    assert bench.requests.count(CHECK[0]) < 25
    assert len(bench.table()) > 280


def test_noise_that_starts_like_an_offer_is_none():
    offer = replies.offer(4010, b"abcdef", 300)
    assert replies.read_offer(offer) == (4010, b"abcdef", 300)
    assert replies.read_offer(offer + b"noise") is None
