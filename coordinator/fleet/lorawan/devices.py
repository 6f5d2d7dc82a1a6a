"""Each node's identity on a network, and the file from which a server learns them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.store import Member, Store

JOIN_EUI = "0" * 16  # for a device that belongs to no join server of its own
_LONGEST_NAME = 50


@dataclass(frozen=True)
class Device:
    """A node as a network server knows it, by its DevEUI and AppKey in hex."""

    node: str
    eui: str
    key: str = field(repr=False)


def eui_of(store: Store, node: str, generation: int) -> str:
    """Returns the DevEUI, in hex, that goes with this generation of a node's key.

    It is marked as locally administered, so that no maker's device has it.
    """
    first, *rest = store.derived(f"device {generation} {node}")[:8]
    return bytes([first & 0xFC | 2, *rest]).hex()


def device_of(store: Store, member: Member) -> Device:
    """Returns the identity that a node has on its network at present.

    It changes with each new key, so a stolen modem speaks for nobody.
    """
    name, generation = member.post.name, member.generation
    key = store.derived(f"app key {generation} {name}")[:16]
    return Device(name, eui_of(store, name, generation), key.hex())


def import_file(network: Network, devices: Sequence[Device]) -> str:
    """Returns the text of `devices.json` for this network's server, one device to a line."""
    describe = _for_chirpstack if network.server == "chirpstack" else _for_things_stack
    return "".join(json.dumps(describe(network, each)) + "\n" for each in devices)


def for_board(network: Network, device: Device) -> dict[str, Any]:
    """Returns the settings that firmware/links/lorawan/ reads from a board's node.json."""
    rates, join_rates, daily_ms = network.for_link()
    return {
        "modem": network.modem,
        "region": network.region,
        "sub_band": network.sub_band * network.band.has_sub_bands,
        "adapts": network.data_rate is None,
        "rates": rates,
        "join_rates": join_rates,
        "daily_ms": daily_ms,
        "dev_eui": device.eui,
        "join_eui": JOIN_EUI,
        "app_key": device.key,
        "pins": None if network.tx_pin is None else [network.tx_pin, network.rx_pin],
        "reset_pin": network.reset_pin,
    }


def _for_things_stack(network: Network, device: Device) -> dict[str, Any]:
    usual_plan = network.band.plan.replace("FSB_2", f"FSB_{network.sub_band}")
    return {
        "ids": {
            "device_id": f"eui-{device.eui}",
            "dev_eui": device.eui.upper(),
            "join_eui": JOIN_EUI,
        },
        "name": device.node[:_LONGEST_NAME],
        "lorawan_version": "MAC_V1_0_3",
        "lorawan_phy_version": "PHY_V1_0_3_REV_A",
        "frequency_plan_id": network.frequency_plan or usual_plan,
        "supports_join": True,
        "root_keys": {"app_key": {"key": device.key.upper()}},
    }


def _for_chirpstack(network: Network, device: Device) -> dict[str, Any]:
    """The bodies of its two calls. It takes the key of LoRaWAN 1.0 as `nwkKey`."""
    return {
        "device": {
            "devEui": device.eui,
            "joinEui": JOIN_EUI,
            "name": device.node,
            "applicationId": network.application,
            "deviceProfileId": network.device_profile,
        },
        "deviceKeys": {"devEui": device.eui, "nwkKey": device.key},
    }
