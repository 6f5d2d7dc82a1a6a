"""For tests of the simulator's radios and batteries: simulated boards that run no program."""

from functools import partial

import numpy as np
import pandas as pd

from coordinator.fleet.store import Post
from sim.hardware.equipment import Choice
from sim.hardware.installation import Installation
from sim.node.board import Board, medium_for
from sim.power.supply import Supply
from sim.power.weather import Weather
from sim.radios.coverage import find_paths
from sim.radios.radio import Conditions
from sim.scenario.file import read_scenario
from sim.timeline import Scheduler
from sim.trace import Trace

GATEWAY = pd.DataFrame({"lat": [0.0], "lon": [0.0]})
STILL = {"radio": {"shadowing_db": 0, "fading_db": 0}}
ROOM = Weather(np.zeros(8760), np.full(8760, 20.0), 0, "a room")


def boards(scenario, weather, paths, seed=0):
    hardware, scheduler = scenario.hardware(scenario.settings()[0]), Scheduler(0)
    parts = hardware, Supply(hardware, weather), Choice("stream"), []
    nodes = [
        Installation(Post(f"n{i}", 0, 0), *parts, each, f"{seed} {i}", 0, np.inf, 0, 0, False)
        for i, each in enumerate(paths)
    ]
    conditions = Conditions(scenario, 0, Trace())
    medium = medium_for(nodes, conditions)
    return [Board(each, conditions, scheduler, medium) for each in nodes], scheduler, conditions


def board(weather=ROOM, **keys):
    """One on Wi-Fi, at the start of 1970."""
    return boards(read_scenario({}, **keys), weather, [None])[0][0]


class Field:
    """Boards at so many kilometres east and north of a gateway."""

    def __init__(self, km, seed=0, gateways=GATEWAY, figures=STILL, **network):
        scenario = read_scenario({}, nodes={"radio": "lora"}, network=network, figures=figures)
        hardware = scenario.hardware(scenario.settings()[0])
        places = pd.DataFrame({"lat": np.imag(km), "lon": np.real(km)}) / 111.195
        paths = find_paths(places, [hardware] * len(km), gateways, seed)
        self.network = hardware.network
        self.boards, self.scheduler, self.conditions = boards(scenario, ROOM, paths, seed)

    def send(self, frames):
        """Each node's (time, spreading factor, bytes up, bytes down). Returns the events."""

        def live(radio, own):
            for time, factor, up, down in own:
                radio.timeline.time = max(time, radio.timeline.time)
                if radio.uplink(self.network.rate(12 - factor), up) and down:
                    radio.answer(down, False)
                if down is not None:
                    radio.listen()

        for board, own in zip(self.boards, frames, strict=True):
            board.timeline.start(partial(live, board.radio, own))
        self.scheduler.run([])
        return self.conditions.trace.table().sort_values("time", kind="stable")
