"""The models that were last deployed, so that retraining can go on from the one in force."""

from collections import Counter
from io import BytesIO

from coordinator.fleet.store.database import Database
from coordinator.model.format import storage
from coordinator.model.model import Model
from edge.protocol.signing import DIGEST_BYTES, digest

_KEPT = 12


class Models:
    """The store's table of recent models. A model's name is a digest of its experts."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def remember(self, model: Model) -> str:
        """Stores a model as the newest, drops any beyond the last 12, and returns its name."""
        experts, file = b"".join(map(digest, model.experts)), BytesIO()
        name = digest(experts).hex()
        storage.save(model, file)
        self._db.run(
            "INSERT OR REPLACE INTO models VALUES (?, ?, ?)", name, experts, file.getvalue()
        )
        newest = "SELECT rowid FROM models ORDER BY rowid DESC LIMIT ?"
        self._db.run(f"DELETE FROM models WHERE rowid NOT IN ({newest})", _KEPT)
        return name

    def forget(self, name: str) -> None:
        """Deletes a model, so that no retraining starts from it."""
        self._db.run("DELETE FROM models WHERE name = ?", name)

    def get(self, name: str) -> Model | None:
        """Returns the model of this name, or None if it is no longer kept."""
        file = self._db.one("SELECT file FROM models WHERE name = ?", name)
        return storage.load(BytesIO(file)) if file else None

    def behind(self, experts: Counter[bytes]) -> str | None:
        """Returns the name of the model that holds most of these experts, counted by digest.

        Of equals it is the last to be deployed. It is None if no model holds any.
        """
        shares = {
            name: sum(
                experts[held[at : at + DIGEST_BYTES]] for at in range(0, len(held), DIGEST_BYTES)
            )
            for name, held in self._db.run("SELECT name, experts FROM models ORDER BY rowid DESC")
        }
        return max(shares, key=shares.__getitem__) if any(shares.values()) else None
