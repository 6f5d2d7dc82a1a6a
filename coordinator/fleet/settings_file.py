"""Writes fleet.toml for people to edit, with a comment on each key."""

import tomlkit
from tomlkit.items import Table

from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.settings import LORAWAN, FleetSettings
from coordinator.tables.settings.toml import Section

_FIRST_NETWORK_KEYS = 4  # the server, application, region and modem: enough to start with


def as_toml(settings: FleetSettings) -> str:
    """Returns the text of fleet.toml. A fleet without LoRaWAN gets that section as a comment."""
    document = tomlkit.document()
    document.update(settings.model_dump(include={"version", "radio"}, exclude_none=True))
    document.update({key: described(each) for key, each in settings if isinstance(each, Section)})
    if settings.networks:
        document["networks"] = {key: described(each) for key, each in settings.networks.items()}
    if not settings.lorawan:
        example = tomlkit.dumps({LORAWAN: described(Network(region="EU868"))})
        document.add(tomlkit.nl())
        for line in example.splitlines()[: 1 + _FIRST_NETWORK_KEYS]:
            document.add(tomlkit.comment(line))
    return document.as_string()


def described(section: Section) -> Table:
    """Returns every key of a section with its description. A key that is not set is a comment."""
    table = tomlkit.table()
    for key, field in type(section).model_fields.items():
        if (value := getattr(section, key)) is None:
            table.add(tomlkit.comment("  # ".join(filter(None, [f"{key} =", field.description]))))
            continue
        item = tomlkit.item(value)
        if field.description:
            item.comment(field.description).trivia.comment_ws = "  "
        table.add(key, item)
    return table
