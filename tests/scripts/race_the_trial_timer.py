"""Settles an update, and has the trial's timer run out at a chosen step of one half's verdict.

Arguments: that half, its verdict, and "before", "amid" or "after". Each thread waits for the other,
so the order is the same at every run.
"""

import sys
import time

import recovery

HALF, VERDICT, ORDER = sys.argv[1:]
restart = recovery.restart


class Race:
    """It is also recovery's clock, which stands until the time is up."""

    is_on = is_up = timer_has_noted = False
    ticks_ms, sleep_ms = time.ticks_ms, time.sleep_ms

    @staticmethod
    def ticks_diff(later, earlier):
        return 10**9 * Race.is_up


def wait_for_the_other_to_restart():
    while True:
        time.sleep_ms(100)


class Half:
    def __init__(self, name):
        self.name = name

    def run(self):
        if self.name != HALF:
            return "pass"
        Race.is_on, Race.is_up = True, ORDER != "after"
        if ORDER == "before":
            wait_for_the_other_to_restart()
        while ORDER == "amid" and not Race.timer_has_noted:
            time.sleep_ms(10)
        return VERDICT


def restart_in_turn():
    if Race.is_on and ORDER == "after" and not Race.is_up:  # the trial's thread
        Race.is_up = True
        wait_for_the_other_to_restart()
    if Race.is_on and ORDER == "amid" and not Race.timer_has_noted:  # the timer's
        Race.timer_has_noted = True
        wait_for_the_other_to_restart()
    restart()


recovery.time, recovery.restart = Race, restart_in_turn
for name in ("firmware", "firmware.updates", "firmware.updates.loading", "firmware.updates.waking"):
    sys.modules[name] = Half(name.split(".")[-1])
recovery.settle()
