"""Local times become UTC in the zone where the sites stand."""

import pandas as pd

from coordinator.tables.columns.times.zones import utc_seconds, zone_at


def test_the_first_round_of_a_repeated_hour_is_the_earlier():
    local = pd.Series(pd.to_datetime([f"2024-10-27 0{hour}:30" for hour in (1, 2, 2, 3)]))
    found = utc_seconds(local, ~local.duplicated(), "Europe/Berlin")
    first = pd.Timestamp("2024-10-26 23:30Z").timestamp()
    assert (found - first).tolist() == [0, 3600, 7200, 10800]


def test_a_position_of_two_zeros_is_missing_but_greenwich_is_not():
    assert zone_at([0, 0, 52.5], [0, 0, 13.4]) == "Europe/Berlin"
    assert zone_at([51.48], [0]) == "Europe/London"
