"""What `init` and `deploy` tell the operator of a LoRaWAN fleet."""

from collections import defaultdict

from coordinator.errors import InputError, some
from coordinator.fleet import radios
from coordinator.fleet.folder import Fleet
from coordinator.fleet.lorawan.listener import is_listening
from coordinator.fleet.lorawan.planning import Plan, advice, obstacle, transfer_days
from coordinator.fleet.lorawan.transfers import Transfers, size
from coordinator.fleet.lorawan.transport import Session
from coordinator.fleet.standing import present_board
from coordinator.fleet.strategies import installed_class
from coordinator.progress import log

_USUAL_MINUTES = 60


def tell_of_misfits(fleet: Fleet) -> None:
    """Warns of settings that do not fit a network's allowance, and names some that do.

    A node is judged at its last data rate, and by its release's interval.
    """
    store, reporting = fleet.store, fleet.settings.reporting
    tell_of_stale_boards(fleet)
    for name in radios.networks_in_use(fleet):
        network = fleet.settings.all_networks[name]
        if network.server == "chirpstack" and network.url and not network.device_profile:
            log.warning("ChirpStack takes no device without a device_profile; set it in fleet.toml")
        nodes: dict[Plan, list[str]] = defaultdict(list)
        choices = {each.post.name: each.post.strategy for each in radios.members_on(fleet, name)}
        strategies = {each: _planned(fleet, each) for each in {"", *choices.values()}}
        for node, choice in choices.items() or [("", "")]:
            if not (strategy := strategies[choice]):
                continue
            board, target = present_board(store.boards.of(node)), store.target(node)
            rate = Session.of(board).rate if board and network.data_rate is None else None
            minutes = target.manifest.settings.interval_minutes if target else _USUAL_MINUTES
            plan = Plan(
                strategy,
                reporting.interval_minutes or minutes,
                reporting.check_minutes,
                network.planned_rate if rate is None else rate,
            )
            nodes[plan] += filter(None, [node])
        for plan, names in nodes.items():
            if said := advice(network, plan):
                log.warning(f"on {some(names, 3) or 'LoRaWAN'}, {said}")


def _planned(fleet: Fleet, choice: str) -> str | None:
    """None for a strategy that cannot be read yet, which `flash` and `deploy` refuse."""
    try:
        name = fleet.strategy_name(choice or fleet.settings.reporting.strategy)
    except InputError:
        return None
    return name if installed_class(name) else None


def tell_of_stale_boards(fleet: Fleet) -> None:
    """Warns of boards that were flashed with other radio settings than fleet.toml has now."""
    settings, stale = fleet.settings, []
    for name, member in fleet.store.members().items() if settings.all_networks else ():
        wanted = settings.network_of(member.post)
        flashed = settings.all_networks[wanted].flashed() if wanted else []
        boards = [each for each in fleet.store.boards.of(name) if not each.revoked_at]
        if boards and (
            boards[-1].network != wanted or boards[-1].flashed_with not in ([], flashed)
        ):
            stale.append(name)
    if stale:
        log.warning(f"fleet.toml's radio settings reach {some(stale)} only by another `flash`")


def tell_of_transfers(fleet: Fleet) -> None:
    """Says how many downlinks and days the LoRaWAN nodes still need for their releases."""
    store, transfers, names, frames, days = fleet.store, Transfers(fleet.store), [], 0, 0
    for name in radios.networks_in_use(fleet):
        network, sizes = fleet.settings.all_networks[name], []
        for member in radios.members_on(fleet, name):
            if (board := present_board(store.boards.of(member.post.name))) and board.network:
                session = Session.of(board)
                if not obstacle(network, session.rate) and (left := transfers.left(board)):
                    sizes.append((size(left), session.rate, session.gateway))
                    names.append(board.node)
        frames, days = map(max, (frames, days), transfer_days(network, sizes))
    if names:
        log.warning(
            f"over LoRaWAN only the difference goes to {some(names, 3)}: "
            + (f"up to {frames:,} downlinks" if frames > 1 else "one downlink")
            + (f" each, in about {days:,} days" if days > 1 else " each, within a day")
        )


def tell_if_unheard(fleet: Fleet) -> None:
    """Warns if the fleet has real LoRaWAN boards, and no process is listening to them."""
    is_needed = any(
        board.network and not (board.rehearsal or board.revoked_at)
        for board in fleet.store.boards.all()
    )
    if is_needed and not is_listening(fleet.folder):
        log.warning(
            "LoRaWAN nodes are heard and answered only while `leafcast serve` or "
            "`collect --follow` runs; what they send meanwhile is fetched from their logs later"
        )
