"""The servers' JSON, against the shape of their documented examples and ChirpStack's own types."""

import base64
import json
from datetime import UTC, datetime

import pytest
from chirpstack_api import api, integration
from google.protobuf.json_format import MessageToJson, Parse, ParseDict

from coordinator.fleet.lorawan import servers
from coordinator.fleet.lorawan.devices import Device, eui_of, import_file
from coordinator.fleet.lorawan.regions import REGIONS
from coordinator.fleet.lorawan.servers import Reception, Uplink, read_uplink
from coordinator.fleet.lorawan.settings import Network
from coordinator.fleet.store import Store
from sim.lorawan.events import interface_of

THINGS = Network(region="EU868", application="counters")
CHIRP = Network(region="EU868", server="chirpstack", application="6f0a", device_profile="77c1")
EUI = "02aabbccddeeff01"
UPLINK = Uplink(
    eui=EUI,
    address="01b2c3d4",
    received=datetime(2026, 3, 1, 8, 0, 5, tzinfo=UTC),
    count=7,
    port=42,
    frame=base64.b64encode(b"\x20\x00\x02"),
    factor=9,
    hertz=125_000,
    receptions=[Reception(gateway="far", snr=-7, rssi=-110), Reception(gateway="near", rssi=-80)],
)
# Every field of the example in The Things Stack's "Data Formats", with values of our own.
THINGS_EVENT = {
    "end_device_ids": {
        "device_id": "renamed",
        "application_ids": {"application_id": "counters"},
        "dev_eui": EUI.upper(),
        "join_eui": "0" * 16,
        "dev_addr": "01b2c3d4",
    },
    "correlation_ids": ["as:up:01"],
    "received_at": "2026-03-01T08:00:05.000000143Z",
    "uplink_message": {
        "session_key_id": "AAAA",
        "f_cnt": 7,
        "f_port": 42,
        "frm_payload": "IAAC",
        "decoded_payload": {"bytes": [32, 0, 2]},
        "rx_metadata": [
            {
                "gateway_ids": {"gateway_id": "far", "eui": "0" * 16},
                "time": "2026-03-01T08:00:04.787Z",
                "timestamp": 1,
                "rssi": -110,
                "channel_rssi": -110,
                "snr": -7,
                "uplink_token": "AAAA",
                "channel_index": 2,
            },
            {"gateway_ids": {"gateway_id": "near"}, "rssi": -80},
        ],
        "settings": {
            "data_rate": {
                "lora": {"bandwidth": 125000, "spreading_factor": 9, "coding_rate": "4/5"}
            },
            "frequency": "868300000",
        },
        "received_at": "2026-03-01T08:00:04.789585559Z",
        "consumed_airtime": "0.164864s",
        "network_ids": {"net_id": "000013", "tenant_id": "ttn", "cluster_id": "eu1"},
    },
}


def paths(value, start=()):
    if isinstance(value, dict):
        return {path for key, each in value.items() for path in paths(each, (*start, key))}
    if isinstance(value, list):
        return {path for each in value for path in paths(each, start)}
    return {(*start, isinstance(value, str))}


def test_an_uplink_of_the_things_stack_is_read_and_answered_under_its_own_id():
    topic = "v3/counters@ttn/devices/renamed/up"
    uplink = read_uplink(topic, json.dumps(THINGS_EVENT).encode())
    assert (uplink, uplink.gateway) == (UPLINK.model_copy(update={"topic": topic}), "near")
    topic, message = servers.downlink(THINGS, uplink, b"\xbe\xef")
    assert topic == "v3/counters@ttn/devices/renamed/down/push"
    assert json.loads(message) == {
        "downlinks": [{"f_port": 42, "frm_payload": "vu8=", "priority": "NORMAL"}]
    }


def test_the_stand_in_for_the_things_stack_writes_only_documented_fields():
    topic, event = interface_of(THINGS).uplink(UPLINK, "post")
    assert topic == f"v3/counters@ttn/devices/eui-{EUI}/up"
    assert paths(event) <= paths(THINGS_EVENT)
    assert event["uplink_message"]["consumed_airtime"] == "0.164864s"


@pytest.mark.parametrize(
    ("keys", "account"),
    [({}, "app@ttn"), ({"tenant": ""}, "app"), ({"application": "app@city"}, "app@city")],
)
def test_the_tenant(keys, account):
    network = Network(**{"region": "EU868", "application": "app"} | keys)
    assert servers.uplink_topics(network) == f"v3/{account}/devices/+/up"


@pytest.mark.parametrize("with_defaults", [False, True])
@pytest.mark.parametrize("count", [0, 7])
def test_chirpstacks_own_types_take_the_stand_ins_uplink_and_the_answer(with_defaults, count):
    sent = UPLINK.model_copy(update={"count": count})
    topic, event = interface_of(CHIRP).uplink(sent, "post")
    theirs = ParseDict(event, integration.UplinkEvent())  # it refuses an unknown field
    assert (theirs.data, theirs.dr, theirs.time.seconds) == (b"\x20\x00\x02", 3, 1772352005)
    text = MessageToJson(theirs, always_print_fields_with_no_presence=with_defaults)
    uplink = read_uplink(topic, text.encode())
    assert uplink == sent.model_copy(update={"topic": f"application/6f0a/device/{EUI}/event/up"})
    topic, message = servers.downlink(CHIRP, uplink, b"\xbe\xef")
    command = Parse(message, integration.DownlinkCommand())
    assert topic == f"application/6f0a/device/{EUI}/command/down"
    assert (command.dev_eui, command.f_port, command.data) == (EUI, 42, b"\xbe\xef")


def test_chirpstacks_own_types_take_the_devices():
    line = json.loads(import_file(CHIRP, [Device('a "b"\n', EUI, "ab" * 16)]))
    device = ParseDict({"device": line["device"]}, api.CreateDeviceRequest()).device
    keys = ParseDict({"deviceKeys": line["deviceKeys"]}, api.CreateDeviceKeysRequest()).device_keys
    assert (device.name, device.application_id, device.device_profile_id) == (
        'a "b"\n',
        "6f0a",
        "77c1",
    )
    assert (keys.dev_eui, keys.nwk_key, keys.app_key) == (EUI, "ab" * 16, "")


def test_the_things_stack_gets_devices_that_join_on_their_sub_band():
    network = Network(region="US915", sub_band=1)
    line = json.loads(import_file(network, [Device("x" * 64, EUI, "ab" * 16)]))
    assert line == {
        "ids": {"device_id": f"eui-{EUI}", "dev_eui": EUI.upper(), "join_eui": "0" * 16},
        "name": "x" * 50,
        "lorawan_version": "MAC_V1_0_3",
        "lorawan_phy_version": "PHY_V1_0_3_REV_A",
        "frequency_plan_id": "US_902_928_FSB_1",
        "supports_join": True,
        "root_keys": {"app_key": {"key": "AB" * 16}},
    }


def test_euis_are_locally_administered_and_new_with_each_key():
    store = Store()
    euis = {eui_of(store, node, generation) for node in "abcdefgh" for generation in range(3)}
    assert (len(euis), {int(each[:2], 16) & 3 for each in euis}) == (24, {2})


@pytest.mark.parametrize(
    "payload",
    [b"", b"\xff\x00", b"[]", b"{}", b"[" * 100_000, b'{"eui": "02"}', b" " * 300_000 + b"{}"]
    + [
        json.dumps({"deviceInfo": {"devEui": EUI}} | more).encode()
        for more in ({"data": "A"}, {"fCnt": -1}, {"time": "noon"}, {"rxInfo": 3})
    ],
    ids=range(11),
)
def test_what_is_no_uplink_is_a_value_error(payload):
    with pytest.raises(ValueError):
        read_uplink("t", payload)


def test_the_payload_limits_are_those_of_the_regional_parameters():
    sizes = {name: [rate.up_bytes for rate in each.rates] for name, each in REGIONS.items()}
    assert sizes["EU868"] == [51, 51, 51, 115, 222, 222]
    assert sizes["US915"][:3] == sizes["AU915"][2:5] == sizes["AS923"][2:5] == [11, 53, 125]
    for name in ("US915", "AU915", "AS923"):  # no frame may last over 400 ms there
        usable = REGIONS[name].rates[REGIONS[name].slowest :]
        assert max(rate.up_ms(rate.up_bytes) for rate in usable) <= 400
