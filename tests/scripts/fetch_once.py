"""Asks the server at a port for one retained message."""

import json
import socket
import sys

from firmware.links import mqtt_client as mqtt

mqtt.TIMEOUT_MS = 1500
stream = socket.socket()
stream.connect(socket.getaddrinfo("127.0.0.1", int(sys.argv[1]))[0][-1])
stream.setblocking(False)
client = mqtt.Client(stream, lambda: None)
client._packet_id = 65534
try:
    client.connect("id", ("user", "password"))
    payload = client.retained("t", 100, "m")
    print(json.dumps(payload and payload.decode()))
except OSError as error:
    print(json.dumps({"error": str(error)}))
