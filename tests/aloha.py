"""For checking the simulated LoRa medium against ALOHA theory and ns-3: frames of one length."""

import random

import numpy as np

from tests.boards import STILL, Field

# ns-3 3.44 with signetlabdei/lorawan: 200 nodes within 2 km, three channels, SF9, a frame each.
NS3_DELIVERED = {1: 0.004, 5: 0.09, 60: 0.78, 600: 0.98}
NS3_PAYLOAD = 13  # its 17 bytes and 9 of headers are as long as these and LoRaWAN's 13


def share_heard(events):
    return (events["result"] == "heard").mean()


def pure_aloha(load, frames=6000, seed=0):
    """`load` frames start in the time of one, on one channel."""
    field = Field(np.ones(500), seed, channels=1, capture=False)
    seconds, chance = field.network.rate(3).up_ms(10) / 1000 * frames / load, random.Random(seed)
    times = [sorted(chance.uniform(0, seconds) for _ in range(frames // 500)) for _ in field.boards]
    return share_heard(field.send([[(time, 9, 10, None) for time in own] for own in times]))


def as_in_ns3(seconds, figures=STILL, payload=NS3_PAYLOAD, seeds=10):
    shares = []
    for seed in range(seeds):
        chance = np.random.default_rng(seed)
        km = 2 * np.sqrt(chance.random(200)) * np.exp(2j * np.pi * chance.random(200))
        frames = [[(time, 9, payload, None)] for time in chance.uniform(0, seconds, 200)]
        shares.append(share_heard(Field(km, seed, figures=figures, channels=3).send(frames)))
    return np.mean(shares)
