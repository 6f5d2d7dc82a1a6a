"""How much signal is lost between each node and each gateway."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coordinator import geo
from coordinator.arrays import Floats
from coordinator.model.area import to_e6
from sim.hardware import Hardware
from sim.lorawan.bands import BANDS, gateway_sensitivity

_NEAREST_METRES = 30  # a gateway's height
_FAINTEST_DBM = -155  # less cannot disturb a frame that could be heard


@dataclass(frozen=True)
class Paths:
    """The radio paths from one node to the gateways, which are known by their row numbers."""

    loss_db: dict[int, float]  # to each gateway that it may disturb
    metres: float  # to the nearest
    margin_db: float  # of its best link, up and down, at its slowest data rate


def centre_of(places: pd.DataFrame) -> pd.DataFrame:
    """Returns a table with one row: the `lat` and `lon` in the middle of these places' extent."""
    lat, lon = places["lat"], unwrapped(places["lon"].to_numpy())
    middle = geo.degrees_east((lon.min() + lon.max()) / 2)
    return pd.DataFrame({"lat": [(lat.min() + lat.max()) / 2], "lon": [middle]}).round(6)


def find_paths(
    nodes: pd.DataFrame,
    hardware: list[Hardware],
    gateways: pd.DataFrame,
    seed: int,
    downlinks: bool = True,
) -> list[Paths]:
    """Returns each node's paths to the gateways, with losses from distance and shadowing.

    The shadowing is random, but each path's stays the same when other gateways are added.
    """
    radio = hardware[0]  # all LoRa radios share their surroundings' figures
    losses: list[dict[int, float]] = [{} for _ in hardware]
    nearest, least = np.full((2, len(nodes)), np.inf)
    for number, (lat, lon) in enumerate(gateways[["lat", "lon"]].to_numpy()):
        chance = np.random.default_rng([seed, *to_e6([lat + 90, lon + 180])])
        metres = metres_to(nodes, lat, lon)
        loss = median_loss(metres, radio)
        loss += chance.normal(0, radio["radio.shadowing_db"], len(nodes))
        nearest, least = np.minimum(nearest, metres), np.minimum(least, loss)
        for node in np.flatnonzero(radio["radio.transmit_dbm"] - loss > _FAINTEST_DBM):
            losses[node][number] = float(loss[node])
    return [
        Paths(own, float(nearest[i]), most_loss_db(each, True, downlinks) - float(least[i]))
        for i, (own, each) in enumerate(zip(losses, hardware, strict=True))
    ]


def most_loss_db(hardware: Hardware, slowest: bool, downlinks: bool = True) -> float:
    """Returns the greatest path loss, in dB, at which a node's frames still get through.

    That is at the slowest data rate that it may use, or without `slowest` at the planned one. With
    `downlinks`, the gateway's answers must get through too.
    """
    network = hardware.network
    is_free = slowest and network.data_rate is None
    rate = network.rate(network.band.slowest if is_free else None)
    up = hardware["radio.transmit_dbm"] - gateway_sensitivity(rate.factor, rate.khz)
    return min(up, BANDS[network.region].first(rate).most_loss_db) if downlinks else up


def median_loss(metres: Floats, hardware: Hardware) -> Floats:
    """Returns the path loss in dB at these distances, before any shadowing."""
    decades = np.log10(np.maximum(metres, _NEAREST_METRES) / 1000)
    return hardware["radio.loss_at_km_db"] + hardware["radio.loss_per_decade_db"] * decades


def metres_to(places: pd.DataFrame, lat: float, lon: float) -> Floats:
    """Returns the distance in metres from each of these places to one point."""
    return geo.metres_from(places["lat"].to_numpy(), places["lon"].to_numpy(), (lat, lon))


def unwrapped(lon: Floats) -> Floats:
    """Returns the longitudes on the first one's side of the 180th meridian, even past ±180."""
    return lon[0] + geo.degrees_east(lon, of=lon[0])
