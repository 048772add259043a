"""A trained network as a policy."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from rlapps import Array, Observation, TrainedPolicy, jit

from .binary import packed, unpacked
from .encoder import Encoder, Inputs
from .layers import Network
from .view import View

ROUNDING = 1e-6  # of a score in float32, relative to its size


class ActingNetwork(Network):
    @abstractmethod
    def act(self, inputs: Inputs) -> Array:
        """The greedy actions, in the env's units."""

    def explore(self, inputs: Inputs, draws: Array) -> Array:
        """Sampled actions, given a uniform draw for each. A network with no distribution stays greedy."""
        return self.act(inputs)


class NetworkPolicy[Net: ActingNetwork](TrainedPolicy):
    def __init__(self, encoder: Encoder, network: Net, settings: Any) -> None:
        self.encoder, self.network, self.settings = encoder, network, settings
        self.remembers = settings.network == "lstm"

    def view(self, size: int) -> View:
        return View(self.encoder, self.settings, size)

    def begin(self, keys: Array) -> None:
        super().begin(keys)
        self._view, self._steps = self.view(len(keys)), np.zeros(len(keys), np.int64)

    def act(self, observation: Observation, rows: Array) -> Array:
        inputs = self._view.of_step(observation, rows, self._steps[rows])
        self._steps[rows] += 1
        with torch.inference_mode():
            return (
                self.network.explore(inputs, self.noise(rows, 1)[:, 0].copy())
                if self.sampling
                else self.network.act(inputs)
            )

    def arrays(self) -> dict[str, Array]:
        return self.encoder.arrays() | self.network.arrays()

    def saved_arrays(self) -> dict[str, Array]:
        return packed(self.arrays(), self.network)

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.encoder.load(arrays)
        self.network.load(unpacked(arrays, self.network))


@jit
def first_best(scores: Array) -> Array:
    """Of scores that differ by rounding alone, the first. How a row is rounded depends on its place and on torch."""
    actions = np.zeros(len(scores), np.int64)
    for row in range(len(scores)):
        best = -np.inf
        for score in scores[row]:
            best = max(best, score)
        while scores[row, actions[row]] < best - ROUNDING * (1 + abs(best)):
            actions[row] += 1
    return actions
