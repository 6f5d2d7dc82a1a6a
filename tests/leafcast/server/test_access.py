import socket
from contextlib import closing
from threading import Event

import pytest
import uvicorn

from coordinator.fleet.brokers.mosquitto import free_port
from leafcast.server.listener import Listener
from tests.leafcast.server.fleets import TOKEN, refused

ROUTES = [
    *("/", "/static/fleet.js", "/metrics", "/api/nodes", "/api/service"),
    *("/api/node?node_id=n0", "/api/readings", "/api/predictions"),
]


def test_a_token_is_needed_on_every_route(made):
    fleet = made(["n0"])
    fleet.set_token(TOKEN)
    web = fleet.serve()
    for route in [*ROUTES, "/nowhere", f"/?token={TOKEN}"]:
        refused(response := web.get(route), 401, "serve.token")
        assert response.headers["www-authenticate"].startswith("Basic ")
    wrong = [f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer", TOKEN, "Basic !", b"Basic \xff"]
    for authorization in [*wrong, b"Bearer \xff"]:
        refused(web.get("/", headers={"Authorization": authorization}), 401)
    refused(web.get("/", auth=(TOKEN, "")), 401)
    for route in ROUTES:
        assert web.get(route, headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200
        assert web.get(route, auth=("anyone", TOKEN), headers={"Host": "a.test"}).status_code == 200


def test_without_a_token_only_loopback_names_are_answered(made):
    web = made(["n0"]).serve()
    for host in ("localhost:9000", "LOCALHOST", "127.0.0.1", "[::1]:80"):
        assert web.get("/api/nodes", headers={"Host": host}).status_code == 200
    for host in ("a.test", "localhost.a.test", "127.0.0.1.a.test:80", "[::1", ""):
        refused(web.get("/api/nodes", headers={"Host": host}), 403, "localhost")


def test_beyond_loopback_removing_the_token_opens_nothing(made):
    fleet = made(["n0"])
    fleet.set_token(TOKEN)
    web = fleet.serve(is_loopback=False)
    assert web.get("/", auth=("", TOKEN)).status_code == 200
    fleet.set_token(TOKEN.upper())
    refused(web.get("/", auth=("", TOKEN)), 401)
    fleet.set_token("")
    refused(web.get("/", auth=("", "")), 403, "serve.token")


def test_it_is_read_only_and_shares_nothing_with_other_sites(made):
    web = made(["n0"]).serve()
    for route in ROUTES:
        head = web.head(route, headers={"Origin": "https://a.test"})
        assert (head.status_code, head.content) == (200, b"")
        assert "script-src 'self';" in head.headers["content-security-policy"]
        assert not any(name.startswith("access-control") for name in head.headers)
        for method in ("POST", "PUT", "DELETE", "OPTIONS"):
            refused(web.request(method, route), 405, "read-only")
    for route in ("/docs", "/openapi.json", "/static/..%2Fapp.py", "/static/app.py", "/api/"):
        refused(web.get(route), 404, "/api/nodes")


def test_ipv6(made):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this computer has no IPv6 loopback")
    fleet = made(["n0"])
    assert fleet.serve("::1").get("/api/nodes").json()[0]["node_id"] == "n0"
    assert fleet.url.startswith("http://[::1]:")


def test_serve_refuses_an_address_before_it_starts(made, leafcast):
    fleet = made(["n0"], kind=None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        leafcast("serve --port", port, code=2).refused(f"127.0.0.1:{port}", "another program")
        for everywhere in ("0.0.0.0", "::"):
            leafcast("serve --port", port, "--listen", everywhere, code=2).refused("serve.token")
    for address in ("the-office", "127.0.0.1:80", ""):
        leafcast("serve --listen", address, code=2).refused("no IP address")
    assert not (fleet.folder / "serve.lock").exists()


def test_a_web_server_that_ends_is_noticed(monkeypatch):
    ended = Event()

    def run(server, sockets):
        sockets[0].close()
        server.started = True
        ended.wait()

    monkeypatch.setattr(uvicorn.Server, "run", run)
    listener = Listener("localhost", free_port(), False)
    with closing(listener), listener.answering(None) as check:
        check()
        ended.set()
    with pytest.raises(OSError, match="has stopped"):
        check()
