import pytest

from tests.leafcast.server.fleets import refused


@pytest.mark.parametrize("host", ["192.168.1.7", "10.0.0.1:9000", "[fe80::1]", "0.0.0.0"])
def test_without_a_token_a_host_header_of_the_local_network_is_refused(made, host):
    refused(made(["n0"]).serve().get("/api/nodes", headers={"Host": host}), 403, "localhost")
