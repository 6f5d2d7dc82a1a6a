"""The code that all boards of one kind share, whether it reaches them by cable or by radio."""

import re

from coordinator.errors import InputError
from coordinator.fleet.flashing import image
from coordinator.fleet.flashing.bytecode import compiled
from coordinator.fleet.flashing.inventory import Inventory
from coordinator.fleet.folder import Fleet
from coordinator.fleet.store.updates import Contents
from edge.protocol import updates
from edge.protocol.signing import digest


class Build:
    """The compiled firmware for boards whose `sys.implementation._mpy` is `bytecode`.

    It holds all the fleet's own strategies, so that `deploy` can choose among them.
    """

    def __init__(self, fleet: Fleet, bytecode: int) -> None:
        self._fleet, self._bytecode = fleet, bytecode
        sources, own = image.sources(), {}
        for strategy in map(fleet.own_strategy, fleet.strategy_files()):
            module, guard = image.guard_of(strategy)
            sources[f"edge/strategies/{strategy.name}.py"] = guard
            own[module.replace(".", "/") + ".py"] = strategy
        image.check_sensor(fleet)
        for path, name in image.own_files(fleet).items():
            key = "sensor.hook" if path == image.HOOK else "sensor.kind"
            sources[path] = fleet.file(name, key).read_bytes()
        self.strategies = [strategy.name for strategy in own.values()]
        words = {word for each in own.values() for word in re.findall(r"\w+", each.source)}
        self._constants = sorted(filter(str.isupper, words))
        self.files = compiled(sources, bytecode, own, fleet.store.updates.constants())
        self.boot = {name: self.files.pop(name) for name in image.BOOT_FORMS if name in self.files}
        self.listing = updates.pack_listing(
            {path: (digest(data), len(data)) for path, data in self.files.items()}
        )
        self.name = digest(self.listing).hex()
        self._recorded: set[Inventory] = set()

    def record(self, inventory: Inventory, stamp: int) -> None:
        """Stores which files this stamp stands for, so that a later update can leave them out.

        Raises InputError if the inventory lacks a file or a setting.
        """
        if inventory in self._recorded:
            return
        for problem in inventory.lacking:
            raise InputError(problem)
        broker = self._fleet.settings.broker.url
        contents = Contents(inventory.digests, self.strategies, self._constants, broker)
        self._fleet.store.updates.add_build(
            self.name, stamp, self._bytecode, self.listing, contents
        )
        self._recorded.add(inventory)
