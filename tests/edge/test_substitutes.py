"""A message with the right signature is still refused in the place of another."""

import pytest

from coordinator.fleet.transports.letters import Letters
from edge.protocol import replies, reports
from edge.protocol.mailbox import letter_topic
from edge.protocol.signing import Signer
from tests import samples
from tests.bench import Bench


def running(strategy="silent"):
    bench = Bench(strategy)
    bench.deploy(samples.model("hourly"))
    bench.run(3)
    return bench


def test_another_release_of_the_running_ones_number_is_refused():
    bench, restored = running(), Bench("stream")
    restored.deploy(samples.model("hourly"))
    messages = {
        topic.replace(restored.member.prefix, bench.member.prefix): payload
        for topic, payload in restored.broker.messages.items()
    }
    topic = bench.member.prefix + "down/release"
    _, name, size = replies.read_offer(messages[topic])
    bench.broker.messages |= messages | {topic: replies.offer(2, name, size)}
    bench.run(24, collect=False)
    assert bench.node.release.settings.strategy == "silent"
    assert bench.node.state.lasting.refusal == reports.REPLAY


def test_a_release_that_was_called_off_is_not_taken_for_the_one_on_offer():
    bench, manifests = running(), []
    for strategy in ("stream", "silent"):
        bench.reporting = bench.reporting.model_copy(update={"strategy": strategy})
        bench.deploy(samples.model("hourly"))
        manifests.append(bench.store.target(bench.post.name).manifest)
    called_off, offered = manifests
    swapped = replies.chunk(offered.name(), 0, Signer(bench.member.key).sign(called_off.pack(), 16))
    bench.meddle = lambda request, reply: swapped if request[0] == reports.WANT_CHUNK else reply
    bench.run(24)
    assert (bench.release, bench.node.state.lasting.refusal) == (1, reports.SIGNATURE)


def test_a_boards_letter_does_not_pass_for_one_of_its_successor():
    bench = running("stream")
    successor = bench.store.new_board(bench.member, bench.utc)
    old, new = (
        bench.member.prefix + letter_topic(each.number) for each in (bench.board, successor)
    )
    bench.broker.messages[new] = bench.broker.messages[old]
    [envelope] = Letters(bench.store, bench.broker).receive([bench.member], bench.utc)
    assert (envelope.board, envelope.frames, envelope.damaged) == (successor.id, [], 1)


@pytest.mark.parametrize("retire", [False, True])
def test_a_card_brings_back_a_board_unless_its_node_is_retired(retire):
    bench = running()
    store = bench.store
    store.db.run("DELETE FROM boards")  # as in a backup from before it was flashed
    store.revoke(bench.post.name, 0, bench.utc, retire)
    members = list(store.members(retired_too=True).values())
    list(Letters(store, bench.broker).receive(members, bench.utc))
    assert len(store.boards.all()) == (not retire)
