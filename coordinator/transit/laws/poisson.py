"""The law of Colombo, Silva and Kang, "Tomography of the London Underground" (NIPS 2017).

Numbers in brackets are the paper's equations.
"""

from dataclasses import asdict, dataclass

import numpy as np
from scipy.special import expit, gammaln

from coordinator.arrays import Floats, Ints
from coordinator.tables.outputs.bundle import Arrays
from coordinator.transit.journeys import Choices, Journeys, in_chunks
from coordinator.transit.paths import Paths

FREQUENCIES, PHASES = 10, 5
_CHUNK = 10_000
WAIT_DISLIKE = 0.4  # of a minute; the paper has no timetable


def softplus(x: Floats) -> Floats:
    """Return log(1 + exp(x)), which keeps a delay above 0."""
    return np.logaddexp(0, x)


@dataclass(frozen=True)
class Poisson:
    """Holds the parameters of the paper's law, or a gradient with respect to them.

    The delay at station x is softplus(alpha + V(x, time) + W(x, path)) (23).
    """

    alpha: Floats  # (stations,)
    rho: Floats  # for a change there
    eta: Floats  # for starting or ending there
    sigma: Floats  # (stations, frequencies, phases)
    beta: Floats  # (2,): a path's effective length, for each station and each change

    @classmethod
    def zeros(cls, stations: int, frequencies: int = FREQUENCIES) -> "Poisson":
        """Make a law for this many stations whose parameters are all 0."""
        alpha, rho, eta = np.zeros((3, stations))
        return cls(alpha, rho, eta, np.zeros((stations, frequencies, PHASES)), np.zeros(2))

    def on(self, paths: Paths) -> "PathPoisson":
        """Work out the shares and minutes of these paths."""
        return PathPoisson(self, paths)

    def arrays(self) -> Arrays:
        """Return the parameters by name, as the constructor takes them."""
        return asdict(self)

    @property
    def omega(self) -> Floats:
        """Return the frequencies of the day's waves, in radians a minute."""
        return 2 * np.pi * np.arange(1, self.sigma.shape[1] + 1) / 1440

    @property
    def turns(self) -> Floats:
        """Return the waves' phases, as complex numbers of size 1."""
        return np.exp(1j * np.pi * np.arange(PHASES) / PHASES)

    def waves(self, minute: Floats) -> Floats:
        """Return the complex waves at each minute, with a last axis of frequencies.

        V(x, s) is the real part of (sigma[x] @ turns) @ waves(s).
        """
        return np.exp(1j * minute[..., None] * self.omega)


def traits(paths: Paths, path: Ints) -> Floats:
    """Count the stations and the changes of these paths, as (rows, 2)."""
    return np.column_stack([paths.starts[path + 1] - paths.starts[path] + 1, paths.changes[path]])


class Recursion:
    """Works out the mean times (4) along some paths, each entered at its own minute.

    `total` has the minutes of each row. The other flat arrays have an item for each step.
    """

    def __init__(self, law: Poisson, paths: Paths, path: Ints, entry: Floats) -> None:
        network, self.law = paths.network, law
        steps, self.row = paths.steps_of(path)
        self.place = steps - paths.starts[path][self.row]
        self.station = network.start[paths.link[steps]]
        self._changing = paths.is_change[steps]
        self._last = steps == paths.starts[path + 1][self.row] - 1
        # The paper's last station has no step of its own, so its eta joins the step before.
        self._destination = network.end[paths.link[steps]]
        self.fixed = law.alpha[self.station] + law.rho[self.station] * self._changing
        self.fixed += (
            law.eta[self.station] * (self.place == 0) + law.eta[self._destination] * self._last
        )
        self.amplitudes = law.sigma @ law.turns
        order = np.argsort(self.place, kind="stable")
        self.levels = np.split(order, np.cumsum(np.bincount(self.place))[:-1])
        self.before, self._drive, self._drift = np.zeros((3, len(steps)))
        self._waves = np.zeros((len(steps), len(law.omega)), complex)
        self.total = np.zeros(len(path))
        for at in self.levels:
            rows = self.row[at]
            self.before[at] = self.total[rows]
            self._waves[at] = law.waves(entry[rows] + self.total[rows])
            terms = self.amplitudes[self.station[at]] * self._waves[at]
            self._drive[at] = self.fixed[at] + terms.real.sum(1)
            self._drift[at] = -terms.imag @ law.omega
            self.total[rows] += softplus(self._drive[at])
        self.delay = softplus(self._drive)

    def gradient(self, by_delay: Floats) -> Poisson:
        """Return the total derivative (20), given the partial ones, by running (21) back."""
        by_drive, by_time = np.zeros(len(by_delay)), np.zeros(len(self.total))
        for at in reversed(self.levels):
            rows = self.row[at]
            by_drive[at] = (by_delay[at] + by_time[rows]) * expit(self._drive[at])
            by_time[rows] += by_drive[at] * self._drift[at]
        by_waves = np.zeros(self.amplitudes.shape, complex)
        np.add.at(by_waves, self.station, by_drive[:, None] * self._waves)
        return self.to_parameters(by_drive, by_waves)

    def to_parameters(self, by_fixed: Floats, by_waves: Floats) -> Poisson:
        """Turn slopes by each step's fixed part and each station's waves into a gradient."""

        def at(stations: Ints, weights: Floats) -> Floats:
            return np.bincount(stations, weights, len(self.law.alpha))

        eta = at(self.station, by_fixed * (self.place == 0)) + at(
            self._destination, by_fixed * self._last
        )
        sigma = (by_waves[..., None] * self.law.turns).real
        rho = at(self.station, by_fixed * self._changing)
        return Poisson(at(self.station, by_fixed), rho, eta, sigma, np.zeros(2))


def log_poisson(count: Floats, mean: Floats) -> Floats:
    """Return the log of the Poisson probability of each count, given its mean."""
    return count * np.log(mean) - mean - gammaln(count + 1)


class PathPoisson:
    """Applies the paper's law to one set of paths, as a `PathLaw`."""

    punctuality = 0.0

    def __init__(self, law: Poisson, paths: Paths) -> None:
        self._law, self._paths = law, paths
        every = np.arange(len(paths))
        self.shares = paths.shares(-traits(paths, every) @ law.beta)
        blocks = np.array_split(every, len(every) // _CHUNK + 1)
        self.minutes = np.concatenate(
            [Recursion(law, paths, each, np.full(len(each), 720.0)).total for each in blocks]
        )
        self.variance, self.rule, self.riders = self.minutes, self.shares, np.zeros(len(paths))

    def prior(self, choices: Choices) -> Floats:
        """Return each row's chance, given when its journey began."""
        return choices.weigh(self._utility(choices))[0]

    def expected(self, journeys: Journeys, usual: bool = False) -> Floats:
        """Predict each journey's minutes. All days are alike, so `usual` changes nothing."""
        minutes = np.zeros(len(journeys))
        for rows, choices in in_chunks(journeys, self._paths, _CHUNK):
            minutes[rows] = choices.by_journey(self.prior(choices) * self.durations(choices))
        return minutes

    def posterior(self, choices: Choices) -> Floats:
        """Return each row's chance, given how long its journey took."""
        fit = log_poisson(choices.journeys.minutes[choices.journey], self.durations(choices))
        return choices.weigh(self._utility(choices) + fit)[0]

    def schedule(self, path: Ints, entry: Floats) -> tuple[Floats, Floats]:
        """Return the share of its path's time that is gone at each step's start and end."""
        times = Recursion(self._law, self._paths, path, entry)
        whole = times.total[times.row]
        return times.before / whole, (times.before + times.delay) / whole

    def _utility(self, choices: Choices) -> Floats:
        return np.log(self.shares[choices.path] + 1e-300) + choices.offer(WAIT_DISLIKE)

    def durations(self, choices: Choices) -> Floats:
        """Return the mean minutes of each row, from its time of entry."""
        return Recursion(
            self._law, self._paths, choices.path, choices.journeys.entry[choices.journey]
        ).total
