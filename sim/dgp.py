"""The strategy `dgp`: a distributed Gaussian process, the baseline of the published method.

Every query goes to every node, so every node listens all the time. See docs/simulator.md.
"""

from functools import partial

import numpy as np
import pandas as pd

from coordinator.evaluation.gps import POINT_BYTES, DistributedGp
from coordinator.evaluation.levels import Levels, distinct_positions
from coordinator.fleet.releases.policy import delay_seconds
from edge.protocol.mailbox import TAG_BYTES
from edge.wire import pack_ints
from sim.hardware import Hardware
from sim.metrics import knowledge
from sim.node.board import Board, medium_for
from sim.radios.radio import Conditions
from sim.simulation import Findings, Partition
from sim.timeline import Scheduler
from sim.trace import Trace

_ANSWER_BYTES = 1 + 4 + 8 + TAG_BYTES  # kind, counter, mean and variance in float32


def simulate(partition: Partition) -> Findings:
    """Runs the nodes as one committee that answers each query by radio.

    Queries of one moment travel together, as many to a message as fit.
    """
    replay, nodes = partition.replay, partition.nodes
    queries, end = replay.queries, replay.start_utc + replay.seconds
    levels = Levels(replay.known)
    committee = DistributedGp(levels.x, levels.standardised, len(nodes))
    trace = Trace() if partition.is_traced else None
    conditions = Conditions(partition.scenario, replay.start_utc, trace)
    scheduler = Scheduler(min(each.installed_at for each in nodes))
    medium = medium_for(nodes, conditions)
    boards = [
        Board(each, conditions, scheduler, medium, _listening_ma(each.hardware)) for each in nodes
    ]
    moments = sorted(queries.groupby("utc").indices.items())
    query_bytes = len(pack_ints([nodes[0].post.lat_e6, nodes[0].post.lon_e6]))
    heard = np.zeros((len(nodes), len(moments)), bool)

    def live(number: int, board: Board) -> None:
        radio, timeline = board.radio, board.timeline
        radio.load(committee.points * POINT_BYTES)
        board.battery.count_as_once()
        delay = delay_seconds(partition.reporting, replay.interval_minutes, nodes[number].post.name)
        for i, (utc, rows) in enumerate(moments):
            if timeline.time <= utc + delay and board.sleep_until(float(utc + delay), end):
                heard[number, i] = radio.hear_query(
                    len(rows) * query_bytes + TAG_BYTES
                ) and radio.give_answer(_ANSWER_BYTES + 8 * (len(rows) - 1))
        while timeline.time < end:
            board.sleep_until(end, end)

    for number, board in enumerate(boards):
        board.timeline.start(partial(live, number, board))
    scheduler.run([])

    places, place = distinct_positions(queries)
    opinions = committee.opinions(levels.metres(places)) if len(places) else np.zeros((0, 2, 0))
    standard = np.full(len(queries), np.nan)
    for (_, rows), voting in zip(moments, heard[: len(opinions)].T, strict=True):
        if voting.any():
            standard[rows] = committee.join(opinions[voting][:, :, place[rows]])[0]
    answers = levels.in_time(levels.centre + levels.spread * standard, queries)
    rows = [
        knowledge(replay, readings)
        | board.usage(end)
        | {"reports": len(own), "reports_delivered": own.sum()}
        for readings, board, own in zip(replay.readings, boards, heard, strict=True)
    ]
    return Findings(rows, pd.Series(answers, queries.index), {}, trace.table() if trace else None)


def _listening_ma(hardware: Hardware) -> float:
    if hardware.is_lora:  # class C
        return hardware["board.sleep_ma"] + hardware["radio.receive_ma"]
    return hardware["board.listen_ma"]
