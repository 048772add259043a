"""A network that scores steps, and a batch that pays its scores in place of the true reward."""

from collections import deque
from collections.abc import Callable

import numpy as np
import torch

from rlapps import Array, Batch, Log, Observation, Wrapper

from ..controls import ControlRange
from ..networks.encoder import Encoder
from ..networks.layers import Mlp
from ..networks.optimiser import Adam


class StepScorer:
    """With `outcomes`, it also sees the next observation, and whether the episode has ended."""

    def __init__(self, log: Log, outcomes: bool, rng: np.random.Generator) -> None:
        self.spaces, self.outcomes, self.encoder = log.spaces, outcomes, Encoder(log.spaces)
        self.encoder.fit(log.seen)
        torch.manual_seed(int(rng.integers(2**63)))
        self.net = Mlp(self.of_log(log).shape[1], (64, 64), 1, "relu", gain=0.1)
        self.optimiser = Adam(self.net.parameters(), 10.0)

    def of_choices(self, seen: Observation, rows: Array, actions: Array) -> Array:
        inputs, spaces = self.encoder(seen, rows), self.spaces
        if spaces.columns:
            places = inputs.mask.cumsum().reshape(inputs.mask.shape) - 1
            chosen = inputs.rows[places[np.arange(len(rows)), actions]]
        elif spaces.choices:
            chosen = actions[:, None] == np.arange(spaces.choices)
        else:
            chosen = (actions - (controls := ControlRange(spaces)).middle) / controls.reach.clip(min=1e-30)
        return np.hstack([inputs.state, chosen], dtype=np.float32)

    def with_outcomes(self, choices: Array, seen: Observation, rows: Array, ends: Array) -> Array:
        return (
            np.hstack([choices, self.encoder(seen, rows).state, 3 * ends[:, None]], dtype=np.float32)
            if self.outcomes
            else choices
        )

    def of_log(self, log: Log) -> Array:
        choices = self.of_choices(log.seen, log.states.astype(np.int64), log.actions)
        return self.with_outcomes(choices, log.seen, log.following.clip(min=0).astype(np.int64), log.ends)

    def __call__(self, features: Array) -> torch.Tensor:
        return self.net.forward(torch.from_numpy(features))[:, 0]


class Rescored(Wrapper):
    def __init__(
        self, inner: Batch, scorer: StepScorer, pay: Callable[[torch.Tensor], torch.Tensor], recent: deque[Array]
    ) -> None:
        super().__init__(inner)
        self.scorer, self.pay, self.recent = scorer, pay, recent

    def advance(self, actions: Array) -> None:
        (rows,) = self.live.nonzero()
        choices = self.scorer.of_choices(self.observation, rows, actions[rows])
        super().advance(actions)
        self.recent.append(
            features := self.scorer.with_outcomes(choices, self.observation, rows, self.terminated[rows])
        )
        with torch.no_grad():
            self.reward[rows] = self.pay(self.scorer(features)).numpy()
