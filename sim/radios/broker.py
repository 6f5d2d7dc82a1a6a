"""A broker in memory, for runs without Mosquitto."""

from collections.abc import Mapping, Sequence


class MemoryBroker:
    url = "memory"

    def __init__(self) -> None:
        self.messages: dict[str, bytes] = {}

    def retain(self, messages: Mapping[str, bytes]) -> None:
        for topic, payload in messages.items():
            if payload:
                self.messages[topic] = payload
            else:
                self.messages.pop(topic, None)

    def fetch(self, topics: Sequence[str]) -> dict[str, bytes]:
        return {topic: self.messages[topic] for topic in topics if topic in self.messages}
