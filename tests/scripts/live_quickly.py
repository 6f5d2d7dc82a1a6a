"""Runs the node of this folder from a UTC time for some hours. Its sensor reads 0, 1, 2 ..."""

import sys

from firmware import loop
from firmware.boards.unix import Laptop
from firmware.links.mqtt import MqttLink


class Hasty(Laptop):
    utc, count = int(sys.argv[1]), -1

    def now(self):
        return self.utc

    def read(self):
        self.count += 1
        return self.count


board, config = Hasty(), loop.read_config()
node = loop.build(config, board, board, MqttLink(config, board))
while board.utc < int(sys.argv[1]) + 3600 * int(sys.argv[2]) + 1800:
    board.utc += node.wake()
