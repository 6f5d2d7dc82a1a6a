"""Notes on what a scenario says that is probably not meant."""

from difflib import get_close_matches

from coordinator.progress import log
from coordinator.tables.names import plain
from sim.hardware.equipment import COLUMNS, Equipment
from sim.replay import Replay
from sim.scenario import Scenario, Setting


def tell_of_oddities(
    scenario: Scenario, equipment: Equipment, settings: list[Setting], replay: Replay
) -> None:
    """Warns of a misspelt column, a late outage, unused LoRa keys or an unlikely region."""
    known = [*COLUMNS, "radio", "strategy"]
    for name in equipment.listed[0].covariates if equipment.listed else ():
        is_used = plain(name) in known or name in scenario.city.covariates
        if not is_used and (near := get_close_matches(plain(name), known, 1, 0.72)):
            log.warning(
                f"the node list's column '{name}' is not used; "
                f"is it meant to be '{COLUMNS.get(near[0], near[0])}'?"
            )
    if late := [each for each in scenario.faults.outages if each.day >= scenario.city.days]:
        log.warning(f"the outage on day {late[0].day:g} comes after the last of city.days")
    names = [post.name for post in equipment.listed] or [""]
    given = scenario.network.model_fields_set - {"tls"}
    if not any(equipment.hardware(each, name).is_lora for each in settings for name in names):
        if given:
            log.warning(f'network.{min(given)} is for LoRa; set nodes.radio = "lora" to use it')
    elif "region" not in given and not replay.zone.startswith(("Europe/", "Africa/", "Atlantic/")):
        log.warning(f"the band is EU868, and the nodes are in {replay.zone}; set network.region")
