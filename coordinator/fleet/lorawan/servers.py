"""The topics and JSON of The Things Stack and ChirpStack."""

import base64
import json
import struct
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    AliasPath,
    AwareDatetime,
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Field,
)

from coordinator.fleet.lorawan.settings import Network
from edge.protocol.lorawan import CARD_LAYOUT
from edge.protocol.reports import WANT_TIME

_MAX_EVENT_BYTES = 256 * 1024
_Name = Annotated[str, Field(max_length=100)]


def _at(things_stack: str, chirpstack: str, **options: Any) -> Any:
    paths = (AliasPath(*path.split(".")) for path in (things_stack, chirpstack))
    return Field(validation_alias=AliasChoices(*paths), **options)


class Reception(BaseModel):
    """How well one gateway heard an uplink: `snr` in dB, and `rssi` in dBm."""

    model_config = ConfigDict(validate_by_name=True)

    gateway: _Name = _at("gateway_ids.gateway_id", "gatewayId", default="")
    snr: float = 0
    rssi: float = -200


class Uplink(BaseModel):
    """A node's frame with the facts of its reception, read from either server's JSON.

    Most fields have a default, as both servers leave out whatever is 0 or empty.
    """

    model_config = ConfigDict(validate_by_name=True)

    eui: _Name = _at("end_device_ids.dev_eui", "deviceInfo.devEui")
    address: _Name = _at("end_device_ids.dev_addr", "devAddr", default="")  # of its session
    received: AwareDatetime | None = _at("received_at", "time", default=None)
    count: int = _at("uplink_message.f_cnt", "fCnt", default=0, ge=0, lt=2**32)
    port: int = _at("uplink_message.f_port", "fPort", default=0)
    frame: Base64Bytes = _at("uplink_message.frm_payload", "data", default=b"")
    factor: int = _at(
        "uplink_message.settings.data_rate.lora.spreading_factor",
        "txInfo.modulation.lora.spreadingFactor",
        default=0,
    )
    hertz: int = _at(
        "uplink_message.settings.data_rate.lora.bandwidth",
        "txInfo.modulation.lora.bandwidth",
        default=0,
    )
    receptions: list[Reception] = _at("uplink_message.rx_metadata", "rxInfo", default=[])
    topic: str = ""

    @property
    def card(self) -> tuple[int, int] | None:
        """The board's number and flags, if this frame is the card by which it names itself."""
        if len(self.frame) != struct.calcsize(CARD_LAYOUT) or self.frame[0] != WANT_TIME:
            return None
        _, number, flags = struct.unpack(CARD_LAYOUT, self.frame)
        return number, flags

    @property
    def gateway(self) -> str:
        """The gateway that heard the frame best, which the server takes for the answer."""
        best = max(self.receptions, key=lambda each: (each.snr, each.rssi), default=None)
        return best.gateway if best else ""


def read_uplink(topic: str, payload: bytes) -> Uplink:
    """Returns the uplink in a server's MQTT message. Raises ValueError if it holds none."""
    if len(payload) > _MAX_EVENT_BYTES:
        raise ValueError("too long")
    uplink = Uplink.model_validate_json(payload, by_name=False)
    uplink.eui, uplink.topic = uplink.eui.lower(), topic
    return uplink


def application_topics(network: Network) -> str:
    """Returns the prefix that all MQTT topics of this application's devices share."""
    if network.server == "chirpstack":
        return f"application/{network.application}/device/"
    return f"v3/{network.account}/devices/"


def uplink_topics(network: Network) -> str:
    """Returns the MQTT pattern that matches the uplinks of all the application's devices."""
    return application_topics(network) + (
        "+/event/up" if network.server == "chirpstack" else "+/up"
    )


def downlink(network: Network, after: Uplink, frame: bytes) -> tuple[str, bytes]:
    """Returns the topic and the message that queue a frame for the sender of this uplink."""
    data, device = base64.b64encode(frame).decode(), after.topic.split("/")[3]
    body: dict[str, Any]
    if network.server == "chirpstack":
        ending = "command/down"
        body = {"devEui": device, "confirmed": False, "fPort": after.port, "data": data}
    else:
        ending = "down/push"
        body = {"downlinks": [{"f_port": after.port, "frm_payload": data, "priority": "NORMAL"}]}
    return f"{application_topics(network)}{device}/{ending}", json.dumps(body).encode()
