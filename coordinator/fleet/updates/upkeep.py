"""Keeps on the broker the messages of each open update, and no others."""

from collections.abc import Callable
from dataclasses import replace

from coordinator.fleet.standing import present_board
from coordinator.fleet.store import Store
from coordinator.fleet.transports.letters import Broker
from coordinator.fleet.updates.outcomes import failure_of, is_awaited
from edge.protocol import replies, updates


def restore_updates(store: Store, broker: Broker, post: Callable[[dict[str, bytes]], None]) -> None:
    """Publishes what the broker lacks of each open update, and clears the finished ones.

    `post` publishes messages and checks that they were kept. With no update open or just finished,
    the broker is asked nothing.
    """
    with store.transaction():
        owners = _close_finished(store)
        messages = store.updates.due_messages()
    due = {topic: payload for owner, topic, payload in messages if owner in owners}
    if finished := {owner for owner, _, _ in messages} - owners:
        broker.retain({topic: b"" for _, topic, _ in messages if topic not in due})
        with store.transaction():  # another command may have offered the same files meanwhile
            reopened = {each.build for each in store.updates.all().values() if each.is_open}
            store.updates.remove_messages(finished - reopened)
    held = broker.fetch(list(due)) if due else {}
    lost = {topic: payload for topic, payload in due.items() if held.get(topic) != payload}
    # An offer comes after its parts, so that a node that sees it finds them.
    for kind in (replies.UPDATE_PART, replies.UPDATE):
        if some := {topic: payload for topic, payload in lost.items() if payload[0] == kind}:
            post(some)


def _close_finished(store: Store) -> set[str]:
    """Returns the owners of the messages that are still needed."""
    owners, lacking = set(), set()
    for node, update in store.updates.all().items():
        board = present_board(store.boards.of(node))
        if not (board and is_awaited(update, board)):
            store.updates.remove(node)
        elif (failure := failure_of(update, board)) and failure.is_final:
            if update.is_open:
                store.updates.save(replace(update, is_open=False))
        elif update.is_open:
            owners |= {update.owner, update.build}
            if failure and failure.cause == updates.PARTS_MISSING:
                lacking |= {update.owner, update.build}  # it may have less than was thought
    store.updates.make_due(lacking)
    return owners
