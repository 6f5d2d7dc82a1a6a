"""A user's choices for training, checked against one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from coordinator.errors import InputError
from coordinator.model.model import Model
from coordinator.model.paper import train_paper
from coordinator.model.retraining import retrain
from coordinator.model.time.region import Calendar
from coordinator.model.training import train
from coordinator.progress import log


@dataclass(frozen=True)
class Recipe:
    """The options of `train`. Making one refuses options that do not go together."""

    experts: int | None = None
    max_bytes: int | None = None
    covariates: Sequence[str] = ()
    timezone: str | None = None
    earlier: Model | None = None
    paper: bool = False
    children: int | None = None
    tau: int | None = None
    kernel: str | None = None
    length_scale: float | None = None
    holidays: str | Calendar | None = None

    def __post_init__(self) -> None:
        if self._paper_options and not self.paper:
            name = next(iter(self._paper_options)).replace("_", "-")
            raise InputError(
                f"--{name} belongs to the published algorithm; add --paper, or leave it out"
            )
        if self.paper and (self.experts or self.max_bytes or self.covariates or self.earlier):
            raise InputError(
                "--paper takes no --experts, --max-bytes, --covariate, --roads or --from; "
                "leave them out"
            )
        if (old := self.earlier) and (
            self.experts not in (None, len(old.experts))
            or set(self.covariates) - set(old.covariates)
        ):
            raise InputError(
                "--from keeps the model's experts and covariates; leave out the --experts, "
                "--covariate or --roads that it was not trained with"
            )

    def fit(self, counts: pd.DataFrame) -> Model:
        """Trains the published tree, an update of the `earlier` model, or a default model."""
        if self.paper:
            if "time" in counts:
                log.warning("the published algorithm knows no time, so it learns each site's mean")
            return train_paper(counts, **self._paper_options)
        calendar = Calendar.chosen(self.holidays)
        if self.earlier:
            return retrain(self.earlier, counts, self.max_bytes, calendar)
        return train(
            counts,
            self.experts,
            self.max_bytes,
            self.covariates,
            self.timezone,
            None,
            calendar,
        )

    @property
    def _paper_options(self) -> dict[str, Any]:
        names = ("children", "tau", "kernel", "length_scale")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}
