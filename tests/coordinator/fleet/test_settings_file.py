"""What `init` writes, read back by the standard library."""

import tomllib

from hypothesis import given
from hypothesis import strategies as st

from coordinator.fleet.settings import FleetSettings
from coordinator.fleet.settings_file import as_toml

TEXT = st.text(st.characters(codec="utf-8"), max_size=8) | st.sampled_from(["\x7f", "\x1b", '"\\'])
NETWORK = st.fixed_dictionaries({"region": st.just("US915"), "password": TEXT})


@given(TEXT, st.none() | NETWORK, st.dictionaries(st.sampled_from(["a", "1-b"]), NETWORK))
def test_settings_come_back_as_they_were(password, lorawan, networks):
    settings = FleetSettings(
        wifi={"password": password}, lorawan=lorawan, networks=networks, radio=lorawan and "wifi"
    )
    assert FleetSettings(**tomllib.loads(as_toml(settings))) == settings


def test_the_lorawan_section_works_once_it_is_uncommented():
    head, mark, rest = as_toml(FleetSettings()).partition("# [lorawan]")
    text = head + "\n".join(line[2:] for line in (mark + rest).splitlines())
    assert FleetSettings(**tomllib.loads(text)).lorawan.region == "EU868"
