"""Puts TLS before a broker on loopback. Mosquitto would not wait for an emulated handshake."""

import asyncio
import ssl
import sys
from contextlib import suppress


async def copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(4096):
            writer.write(data)
    writer.close()


async def relay(reader, writer):
    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", 1883)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def main(host, certificate, key):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    server = await asyncio.start_server(relay, host, 8883, ssl=context, ssl_handshake_timeout=900)
    print("Listening", flush=True)
    await server.serve_forever()


with suppress(KeyboardInterrupt):
    asyncio.run(main(*sys.argv[1:]))
