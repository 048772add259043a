"""The one interface of rules, users' functions, bandits, planners and trained networks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..simulators.batch import Batch
from ..simulators.randomness import Episodes, policy_noise
from ..simulators.spaces import Array, Observation

if TYPE_CHECKING:
    from ..scenario import Scenario


class Policy(ABC):
    """Acts in a batch of episodes. Any state is kept for each row, so that no episode affects another."""

    stochastic = False  # set by its first draw
    remembers = False  # its action can depend on more than the observation
    time_varying = False  # but only on the step's number, which `probabilities` is told
    online = False  # it learns from rewards as it plays
    by_objective = False  # and is told each objective's
    sampling = False  # it is asked to vary its actions, as one of several tries

    def begin(self, keys: Array) -> None:
        """New episodes start, one for each key. An override must call this if it uses `noise`."""
        self._keys, self._draws = keys, np.zeros(len(keys), np.int64)

    @abstractmethod
    def act(self, observation: Observation, rows: Array) -> Array:
        """An action for each observation. `rows` says which of the episodes they come from."""

    def observe(self, rows: Array, actions: Array, rewards: Array) -> None:
        """What the last actions earned. Only an `online` policy is told."""

    def attach(self, scenario: Scenario, batch: Batch, episodes: Episodes) -> None:
        """The batch that it is about to play, for a planner to copy."""

    def noise(self, rows: Array, width: int) -> Array:
        """`width` uniform draws for each row, from that episode's own stream."""
        self.stochastic = True
        self._draws[rows] += 1
        return policy_noise(self._keys[rows], self._draws[rows], width)

    def probabilities(self, observation: Observation, step: int) -> Array | None:
        """Each discrete action's chance, or None if that is not known. By default, found by acting once."""
        if self.remembers or self.stochastic:
            return None
        rows = np.arange(len(observation.mask))
        self.begin(rows.astype(np.uint64))
        return self.last_chances(observation, self.act(observation, rows), step)

    def last_chances(self, observation: Observation, actions: Array, step: int) -> Array | None:
        """The same for the decision that it has just made, in which it chose `actions`."""
        if self.stochastic:
            return self.probabilities(observation, step)
        mask = observation.mask
        legal = (actions >= 0) & (actions < mask.shape[1]) & mask[np.arange(len(mask)), actions % mask.shape[1]]
        return np.where(legal, actions, mask.argmax(1))[:, None] == np.arange(mask.shape[1])


class Solution(NamedTuple):
    values: Mapping[str, float]  # the domain's metrics and `return`
    tables: Mapping[str, Mapping[str, Any]] = {}


class EpisodePolicy(ABC):
    """Solves one whole episode at a time."""

    stochastic = False  # whatever chance went into a solution, it is in hand

    @abstractmethod
    def solve(self, scenario: Scenario, episode: Episodes) -> Solution: ...


class TrainedPolicy(Policy):
    """A policy that is all in its arrays, normaliser included."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """A copy of everything that was learned."""

    @abstractmethod
    def load(self, arrays: Mapping[str, Array]) -> None: ...

    def saved_arrays(self) -> dict[str, Array]:
        """Those that go to disk, which `load` takes too. They may leave out what only training needs."""
        return self.arrays()

    def describe(self) -> list[str]:
        """What it has learned, in lines for a person to read, if it can say."""
        return []

    def values(self, observation: Observation) -> Array | None:
        """What it takes each state to be worth, if it has learned that."""
        return None
