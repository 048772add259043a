"""Stochastic policies: a softmax over actions or candidates, and a Gaussian over controls."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlapps import Array, Spaces, jit

from ..controls import ABSENT, ControlRange, top, weights_of
from .encoder import Encoder, Inputs
from .heads import build_head
from .layers import ILLEGAL, Mlp, spread
from .policy import ActingNetwork, first_best
from .readers import build_reader


class Actor(ActingNetwork):
    """`forward` gives a distribution's parameters; the other methods read them."""

    net: Mlp

    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__()
        self.spaces, self.reader = spaces, build_reader(encoder, settings)
        inputs = self.reader.row_width if spaces.columns else self.reader.state_width
        outputs = 1 if spaces.columns else spaces.choices or len(spaces.low)
        self.net = build_head(inputs, outputs, settings, gain=0.01)

    def act(self, inputs: Inputs) -> Array:
        return self.to_env(self.greedy(self.infer(inputs)))

    @abstractmethod
    def sample(self, outputs: Array, rng: np.random.Generator) -> Array: ...

    @abstractmethod
    def greedy(self, outputs: Array) -> Array: ...

    @abstractmethod
    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self, outputs: Tensor) -> Tensor:
        """The mean over the batch."""

    def to_env(self, actions: Array) -> Array:
        return actions

    def from_env(self, actions: Array) -> Array:
        return actions.astype(np.int64)

    def imitation_loss(self, outputs: Tensor, actions: Tensor) -> Tensor:
        return -self.log_probability(outputs, actions).mean()

    def infer(self, inputs: Inputs) -> Array:
        with torch.inference_mode():
            return self.forward(inputs).cpu().numpy()


class Chooser(Actor):
    """Scores the actions. On candidates, one small network scores each legal row, so any number of rows will do."""

    def forward(self, inputs: Inputs) -> Tensor:
        if self.spaces.columns:
            return spread(self.net.forward(self.reader.rows(inputs))[:, 0], self.tensor(inputs.mask))
        logits = self.net.forward(self.reader.state(inputs.state))
        return logits.where(self.tensor(inputs.mask), ILLEGAL) if self.spaces.masked else logits

    def sample(self, outputs: Array, rng: np.random.Generator) -> Array:
        return _sample_softmax(outputs, rng.random(len(outputs)))

    def explore(self, inputs: Inputs, draws: Array) -> Array:
        return _sample_softmax(self.infer(inputs), draws)

    def greedy(self, outputs: Array) -> Array:
        return first_best(outputs)

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        return -nn.functional.cross_entropy(outputs, actions, reduction="none")

    def entropy(self, outputs: Tensor) -> Tensor:
        logs = outputs.log_softmax(1)
        return -(logs.exp() * logs).sum() / len(logs)


class Controller(Actor):
    """A Gaussian whose mean the network gives, in units where each control runs from -1 to 1."""

    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__(spaces, encoder, settings)
        self.log_deviation = nn.Parameter(torch.full((len(spaces.low),), -0.5))
        self.range = ControlRange(spaces)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.net.forward(self.reader.state(inputs.state))

    def sample(self, outputs: Array, rng: np.random.Generator) -> Array:
        deviation = np.exp(self.log_deviation.detach().cpu().numpy())
        return outputs + deviation * rng.standard_normal(outputs.shape, np.float32)

    def greedy(self, outputs: Array) -> Array:
        return outputs

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """Up to a constant, as is the entropy."""
        return -0.5 * ((actions - outputs) / self.log_deviation.exp()).square().sum(1) - self.log_deviation.sum()

    def entropy(self, outputs: Tensor) -> Tensor:
        return self.log_deviation.sum()

    def to_env(self, actions: Array) -> Array:
        return self.range.to_env(actions)

    def from_env(self, actions: Array) -> Array:
        return (actions - self.range.middle) / self.range.reach.clip(min=1e-30)

    def imitation_loss(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """It leaves the deviation as it is, so that a clone can go on to explore."""
        return (outputs - actions).square().sum(1).mean()


class Ranker(Chooser):
    """Fills a slate by drawing from the softmax again and again, without replacement (Plackett and Luce)."""

    def sample(self, outputs: Array, rng: np.random.Generator) -> Array:
        return self.greedy(outputs + rng.gumbel(size=outputs.shape))

    def explore(self, inputs: Inputs, draws: Array) -> Array:
        return self.act(inputs)

    def greedy(self, outputs: Array) -> Array:
        return top(outputs, self.spaces.picks)

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        picked = nn.functional.one_hot(actions, outputs.shape[1])
        left = outputs[:, None].where(picked.cumsum(1) == picked, ILLEGAL)
        return (outputs.gather(1, actions) - left.logsumexp(2)).sum(1)


class Allocator(Controller):
    """A Gaussian over each row's score. One network gives them all, and they are turned into weights."""

    def forward(self, inputs: Inputs) -> Tensor:
        return spread(self.net.forward(self.reader.rows(inputs))[:, 0], self.tensor(inputs.mask))

    def log_probability(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """An illegal row's score is so low that noise does not change it."""
        squares = ((actions - outputs) / self.log_deviation.exp()).square().sum(1)
        return -0.5 * squares - (outputs > ABSENT).sum(1) * self.log_deviation

    def to_env(self, actions: Array) -> Array:
        return weights_of(actions, self.spaces.low[0] < 0)


ACTORS: dict[str, type[Actor]] = {"discrete": Chooser, "continuous": Controller, "slate": Ranker, "weights": Allocator}


@jit
def _sample_softmax(logits: Array, draws: Array) -> Array:
    actions, weights = np.zeros(len(logits), np.int64), np.empty(logits.shape[1])
    for row in range(len(logits)):
        largest, total = ILLEGAL, 0.0
        for choice in range(len(weights)):
            largest = max(largest, logits[row, choice])
        for choice in range(len(weights)):
            total += np.exp(logits[row, choice] - largest) if logits[row, choice] > ILLEGAL else 0.0
            weights[choice] = total
        for choice in range(len(weights) - 1):
            actions[row] += weights[choice] <= draws[row] * total
    return actions
