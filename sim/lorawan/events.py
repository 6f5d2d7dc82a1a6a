"""The server's side of its MQTT interface: what it publishes, and what it accepts."""

import base64
import json
import uuid
from datetime import UTC, datetime
from typing import Any

from coordinator.fleet.lorawan.devices import JOIN_EUI
from coordinator.fleet.lorawan.servers import Uplink
from coordinator.fleet.lorawan.settings import Network
from sim.lorawan.bands import BANDS


class ThingsStack:
    """Writes uplinks and reads downlinks as The Things Stack does."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.downlinks = f"v3/{network.account}/devices/+/down/push"

    def uplink(self, uplink: Uplink, name: str) -> tuple[str, dict[str, Any]]:
        """Returns an uplink's topic and JSON, which leaves out what is 0 or empty."""
        network, device, at = self._network, f"eui-{uplink.eui}", _stamp(uplink, "Z")
        rate = network.rate(network.band.number_of(uplink.factor, uplink.hertz // 1000))
        lora = {"bandwidth": uplink.hertz, "spreading_factor": uplink.factor, "coding_rate": "4/5"}
        message = {
            "f_port": uplink.port,
            "f_cnt": uplink.count,
            "frm_payload": base64.b64encode(uplink.frame).decode(),
            "rx_metadata": [
                {
                    "gateway_ids": {"gateway_id": each.gateway},
                    "rssi": int(each.rssi),
                    "snr": each.snr,
                }
                for each in uplink.receptions
            ],
            "settings": {
                "data_rate": {"lora": lora},
                "frequency": str(BANDS[network.region].hertz),
            },
            "received_at": at,
            "consumed_airtime": f"{rate.up_ms(len(uplink.frame)) / 1000:.6f}s",
        }
        return f"v3/{network.account}/devices/{device}/up", {
            "end_device_ids": {
                "device_id": device,
                "application_ids": {"application_id": network.account.partition("@")[0]},
                "dev_eui": uplink.eui.upper(),
                "join_eui": JOIN_EUI,
                "dev_addr": uplink.address.upper(),
            },
            "received_at": at,
            "uplink_message": {key: value for key, value in message.items() if value},
        }

    def queued(self, topic: str, payload: bytes) -> list[tuple[str, int, bytes]]:
        """Returns the device's EUI, the port and the frame of each downlink in a message."""
        eui = topic.split("/")[3].removeprefix("eui-")
        return [
            (eui, int(each["f_port"]), base64.b64decode(each["frm_payload"]))
            for each in json.loads(payload)["downlinks"]
        ]


class ChirpStack:
    """Writes uplinks and reads downlinks as ChirpStack does."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.downlinks = f"application/{network.application}/device/+/command/down"

    def uplink(self, uplink: Uplink, name: str) -> tuple[str, dict[str, Any]]:
        """Returns an uplink's topic and JSON, for the device called `name`."""
        network = self._network
        lora = {"bandwidth": uplink.hertz, "spreadingFactor": uplink.factor, "codeRate": "CR_4_5"}
        return f"application/{network.application}/device/{uplink.eui}/event/up", {
            "deduplicationId": str(uuid.uuid4()),
            "time": _stamp(uplink, "+00:00"),
            "deviceInfo": {
                "applicationId": network.application,
                "deviceProfileId": network.device_profile,
                "deviceName": name,
                "devEui": uplink.eui,
            },
            "devAddr": uplink.address,
            "adr": network.data_rate is None,
            "dr": network.band.number_of(uplink.factor, uplink.hertz // 1000),
            "fCnt": uplink.count,
            "fPort": uplink.port,
            "confirmed": False,
            "data": base64.b64encode(uplink.frame).decode(),
            "rxInfo": [
                {"gatewayId": each.gateway, "rssi": int(each.rssi), "snr": each.snr}
                for each in uplink.receptions
            ],
            "txInfo": {"frequency": BANDS[network.region].hertz, "modulation": {"lora": lora}},
        }

    def queued(self, topic: str, payload: bytes) -> list[tuple[str, int, bytes]]:
        """Returns a message's EUI, port and frame, unless its topic is another device's."""
        command = json.loads(payload)
        found = command["devEui"], int(command["fPort"]), base64.b64decode(command["data"])
        return [found] * (command["devEui"] == topic.split("/")[3])


def interface_of(network: Network) -> ThingsStack | ChirpStack:
    """Returns the messages' format for the kind of server that this network has."""
    return (ChirpStack if network.server == "chirpstack" else ThingsStack)(network)


def _stamp(uplink: Uplink, zone: str) -> str:
    return f"{uplink.received or datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}000{zone}"
