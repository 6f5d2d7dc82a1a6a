"""A broker in memory, for runs without Mosquitto."""

from collections.abc import Mapping, Sequence


class MemoryBroker:
    """A `Broker` that keeps its retained messages in a dict, and is never away."""

    url = "memory"

    def __init__(self) -> None:
        self.messages: dict[str, bytes] = {}

    def retain(self, messages: Mapping[str, bytes]) -> None:
        """Keeps each payload under its topic. An empty payload clears its topic."""
        for topic, payload in messages.items():
            if payload:
                self.messages[topic] = payload
            else:
                self.messages.pop(topic, None)

    def fetch(self, topics: Sequence[str]) -> dict[str, bytes]:
        """Returns the payload of each of these topics that holds one."""
        return {topic: self.messages[topic] for topic in topics if topic in self.messages}
