"""A broker in memory, for runs without Mosquitto."""

from edge import topics


class MemoryBroker:
    def __init__(self) -> None:
        self._down: dict[str, bytes] = {}
        self._up: dict[str, bytes] = {}

    def retain(self, topic: str, payload: bytes) -> None:
        messages = (
            self._up if topic.rpartition("/")[0].endswith("/" + topics.UP[:-1]) else self._down
        )
        if payload:
            messages[topic] = payload
        else:
            messages.pop(topic, None)

    def flush(self) -> None:
        pass

    def fetch(self, topic: str) -> bytes | None:
        return self._down.get(topic)

    def reports(self, prefix: str) -> dict[str, bytes]:
        return {topic: payload for topic, payload in self._up.items() if topic.startswith(prefix)}
