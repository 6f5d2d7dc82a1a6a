"""The C library beside an emlearn forest in the same flash: `python -m benchmarks.c_forest NAME`.

A board holds either the whole city, or one cell. Each fold tunes its forests on a quarter of its
training sites. The first fold's are built, to hold them to their flash and to the scored answers.
"""

import struct
import sys
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import emlearn
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from benchmarks.measuring import counts, show
from coordinator.arrays import Floats, Ints
from coordinator.evaluation.metrics import smse
from coordinator.evaluation.splits import splits
from coordinator.model.area import metres
from coordinator.model.model import Model
from coordinator.model.training import train
from coordinator.progress import quietly
from tests import cortex

FOLDS = 5
NODE_BYTES, TREE_BYTES, LEAF_VALUES = 8, 4, 128  # emlearn stores equal leaves once, as floats
_KINDS = (RandomForestRegressor, ExtraTreesRegressor)


@dataclass(frozen=True)
class Settings:
    kind: Any
    trees: int
    max_features: float
    least_rows: int  # in a leaf
    sites: int | None = None  # for a cell, so many of the nearest


CITY = [Settings(*each) for each in product(_KINDS, (8, 16, 32, 64, 128), (0.4, 0.7), (1, 3))]
CELL = [Settings(*each) for each in product(_KINDS, (5, 10, 20), (0.6,), (2,), (200, 600, 2000))]


class Forest:
    """Its int16 features are four directions on the map, and the class's rank by mean count."""

    def __init__(
        self, model: Model, known: pd.DataFrame, settings: Settings, room: int, leaf: int | None
    ) -> None:
        self._model, self._ranks = model, known.groupby("road_class")["value"].mean().rank()
        self._centre = model.tree.area.centre if leaf is None else model.tree.references[leaf]
        distances = np.hypot(*metres(model.positions(known), self._centre).T)
        near = distances.argsort()[: settings.sites]
        known, self._step = known.iloc[near], distances[near].max() / 15_000
        nodes = (room - 4 * LEAF_VALUES - TREE_BYTES * settings.trees) // NODE_BYTES
        self.trees = settings.kind(
            settings.trees,
            max_features=settings.max_features,
            min_samples_leaf=settings.least_rows,
            max_leaf_nodes=nodes // settings.trees + 1,
            random_state=0,
        ).fit(self.features(known), known["value"])
        step = known["value"].max() ** 0.5 / (LEAF_VALUES - 1)
        for tree in (each.tree_ for each in self.trees.estimators_):
            tree.value[:] = (np.rint(tree.value**0.5 / step) * step) ** 2
            # Features are even, so an odd threshold splits alike with < and with <=.
            tree.threshold[:] = tree.threshold // 2 * 2 + 1

    def features(self, table: pd.DataFrame) -> Ints:
        turned = np.array([[1, 0, 0.7, 0.7], [0, 1, 0.7, -0.7]])
        place = metres(self._model.positions(table), self._centre) @ turned / self._step
        rank = table["road_class"].map(self._ranks).fillna(self._ranks.median())
        return 2 * np.column_stack([place.clip(-16_000, 16_000), rank]).round().astype(int)

    def predict(self, table: pd.DataFrame) -> Floats:
        return self.trees.predict(self.features(table))

    def built(self) -> cortex.Program:
        code = emlearn.convert(self.trees, method="loadable").save(name="forest")
        with tempfile.TemporaryDirectory() as folder:
            (source := Path(folder, "forest.c")).write_text(code)
            return cortex.build(source, ["forest_predict"], f"-I{emlearn.includedir}")

    def instructions(self, program: cortex.Program, table: pd.DataFrame) -> list[int]:
        processor, found = cortex.Processor(program), []
        for row, scored in zip(self.features(table), self.predict(table), strict=True):
            address = processor.put(row.astype("<i2").tobytes())
            bits = processor.call("forest_predict", address, len(row))
            np.testing.assert_allclose(struct.unpack("<f", struct.pack("<I", bits)), scored, 1e-4)
            found.append(processor.instructions)
        return found


class Contest:
    """One fold, with a board for the city or for each cell."""

    def __init__(self, model: Model, known: pd.DataFrame, by_cell: bool, code_bytes: int) -> None:
        self.model, self.known, self.by_cell = model, known, by_cell
        sizes = [len(blob) + 13 for blob in model.experts]  # with its entry in the list
        self.flash = cortex.library().flash_bytes + (max(sizes) if by_cell else sum(sizes))
        self.room = self.flash - code_bytes
        tried = np.random.default_rng(0).random(len(known)) < 0.25
        self.settings = min(
            CELL if by_cell else CITY,
            key=lambda each: smse(
                self.predict(known[~tried], known[tried], each), known["value"][tried]
            ),
        )

    def boards(self, asked: pd.DataFrame) -> dict[Any, Ints]:
        if self.by_cell:
            return self.model.tree.members(self.model.positions(asked))
        return {None: np.arange(len(asked))}

    def predict(self, known: pd.DataFrame, asked: pd.DataFrame, settings: Settings) -> Floats:
        found = np.zeros(len(asked))
        for leaf, rows in self.boards(asked).items():
            forest = Forest(self.model, known, settings, self.room, leaf)
            found[rows] = forest.predict(asked.iloc[rows])
        return found

    def show_costs(self, asked: pd.DataFrame) -> None:
        """Of up to five boards."""
        sizes, instructions = [], []
        for leaf, rows in list(self.boards(asked).items())[:5]:
            forest = Forest(self.model, self.known, self.settings, self.room, leaf)
            sizes.append((program := forest.built()).flash_bytes)
            instructions += forest.instructions(program, asked.iloc[rows])
        assert max(sizes) <= self.flash
        detail = f"in {max(sizes)} of {self.flash} B; {self.settings}"
        show("  forest: median instructions", float(np.median(instructions)), detail=detail)


def forest_code_bytes(model: Model, known: pd.DataFrame) -> int:
    """What a forest links besides its tables."""
    forest = Forest(model, known, Settings(RandomForestRegressor, 1, 1, 1), 560, None)
    nodes = forest.trees.estimators_[0].tree_.node_count // 2
    return forest.built().flash_bytes - NODE_BYTES * nodes - 4 * (nodes + 1)


def compare(name: str) -> None:
    table, scores = counts(name)[["lat", "lon", "road_class", "value"]], []
    for fold, (_, is_known, is_asked) in enumerate(list(splits(table, FOLDS))[:FOLDS]):
        known, asked = table[is_known], table[is_asked]
        model = train(known, covariates=["road_class"])
        asked = asked[model.tree.route(model.positions(asked)) >= 0]
        answers, code_bytes = [model.predict(asked)["mean"]], forest_code_bytes(model, known)
        for by_cell in (False, True):
            contest = Contest(model, known, by_cell, code_bytes)
            answers.append(contest.predict(known, asked, contest.settings))
            if not fold:
                contest.show_costs(asked)
        if not fold:
            instructions, _ = cortex.costs(model, asked)
            show("  Leafcast: median instructions", float(np.median(instructions)))
        scores.append([smse(each, asked["value"]) for each in answers])
    rivals = ("Leafcast", "one forest for the city", "a forest for each cell")
    for rival, score in zip(rivals, np.mean(scores, axis=0), strict=True):
        show(f"{name}: SMSE of {rival}", score)


if __name__ == "__main__":
    np.seterr(all="warn", under="ignore")  # importing emlearn makes them all errors
    with quietly():
        compare(sys.argv[1])
