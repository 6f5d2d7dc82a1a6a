"""What `init` and `deploy` tell the operator of a LoRaWAN fleet."""

from collections import defaultdict

from coordinator.errors import some
from coordinator.fleet import radios
from coordinator.fleet.folder import Fleet
from coordinator.fleet.lorawan.listener import is_listening
from coordinator.fleet.lorawan.planning import Plan, advice, transfer_days
from coordinator.fleet.lorawan.transfers import Transfers, size
from coordinator.fleet.lorawan.transport import Session
from coordinator.fleet.standing import present_board
from coordinator.progress import log

_USUAL_MINUTES = 60


def tell_of_misfits(fleet: Fleet) -> None:
    """A node is judged at the data rate that it last had, and by its release's interval."""
    store, reporting = fleet.store, fleet.settings.reporting
    for name in radios.networks_in_use(fleet):
        network = fleet.settings.all_networks[name]
        nodes: dict[Plan, list[str]] = defaultdict(list)
        for node in [each.post.name for each in radios.members_on(fleet, name)] or [""]:
            board, target = present_board(store.boards.of(node)), store.target(node)
            rate = Session.of(board).rate if board else None
            minutes = target.manifest.settings.interval_minutes if target else _USUAL_MINUTES
            plan = Plan(
                reporting.strategy,
                reporting.interval_minutes or minutes,
                reporting.check_minutes,
                network.planned_rate if rate is None else rate,
            )
            nodes[plan] += filter(None, [node])
        for plan, names in nodes.items():
            if said := advice(network, plan):
                log.warning(f"on {some(names, 3) or 'LoRaWAN'}, {said}")


def tell_of_transfers(fleet: Fleet) -> None:
    store, transfers = fleet.store, Transfers(fleet.store)
    for name in radios.networks_in_use(fleet):
        sizes = []
        for member in radios.members_on(fleet, name):
            if (board := present_board(store.boards.of(member.post.name))) and board.network:
                session = Session.of(board)
                if left := transfers.left(board):
                    sizes.append((size(left), session.rate, session.gateway))
        if sizes:
            frames, days = transfer_days(fleet.settings.all_networks[name], sizes)
            log.warning(
                f"over LoRaWAN, {len(sizes):,} nodes get only the difference: "
                + (f"up to {frames:,} downlinks" if frames > 1 else "one downlink")
                + (f" each, in about {days:,} days" if days > 1 else " each, within a day")
            )


def tell_if_unheard(fleet: Fleet) -> None:
    is_needed = any(
        board.network and not (board.rehearsal or board.revoked_at)
        for board in fleet.store.boards.all()
    )
    if is_needed and not is_listening(fleet.folder):
        log.warning(
            "LoRaWAN nodes are heard and answered only while `leafcast collect --follow` runs, "
            "and it does not; what they send meanwhile is fetched from their logs later"
        )
