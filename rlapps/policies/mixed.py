"""A policy that hands a share of its decisions to another, to explore for a log or to stay near the logged policy."""

from typing import Any

import numpy as np

from ..simulators.batch import Batch
from ..simulators.randomness import Episodes
from ..simulators.spaces import Array, Observation
from .policy import Policy


class Mixed(Policy):
    stochastic = True

    def __init__(self, policy: Policy, other: Policy, share: float) -> None:
        self.parts, self.share = (policy, other), share
        self.remembers, self.time_varying, self.online = (
            getattr(policy, name) or getattr(other, name) for name in ("remembers", "time_varying", "online")
        )

    def attach(self, scenario: Any, batch: Batch, episodes: Episodes) -> None:
        for part in self.parts:
            part.attach(scenario, batch, episodes)
        batch.skip_costly(False)

    def begin(self, keys: Array) -> None:
        super().begin(keys)
        for index, part in enumerate(self.parts):
            part.begin(keys ^ np.uint64(0xA5A5_5A5A_0000_0001 + index))  # draws of its own

    def act(self, observation: Observation, rows: Array) -> Array:
        own, other = self._wanted = [part.act(observation, rows) for part in self.parts]
        handed = self.noise(rows, 1) < self.share
        return np.where(handed if own.ndim > 1 else handed[:, 0], other, own)

    def observe(self, rows: Array, actions: Array, rewards: Array) -> None:
        for part in self.parts:
            part.observe(rows, actions, rewards)

    def probabilities(self, observation: Observation, step: int) -> Array | None:
        return self._blend(*(part.probabilities(observation, step) for part in self.parts))

    def last_chances(self, observation: Observation, actions: Array, step: int) -> Array | None:
        pairs = zip(self.parts, self._wanted, strict=True)
        return self._blend(*(part.last_chances(observation, wanted, step) for part, wanted in pairs))

    def _blend(self, own: Array | None, other: Array | None) -> Array | None:
        return None if own is None or other is None else (1 - self.share) * own + self.share * other
