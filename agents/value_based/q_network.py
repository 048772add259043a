"""DQN's network: action values, with the duelling, distributional, noisy and eliminating parts as options."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rlapps import Array, Spaces

from ..networks.encoder import Encoder, Inputs
from ..networks.heads import build_head
from ..networks.layers import ILLEGAL, Mlp, Network, spread
from ..networks.policy import ActingNetwork, first_best
from ..networks.readers import build_reader

ELIMINATED = 2.2  # the log-odds, a chance of 0.9, at which an action counts as useless


class NoisyMlp(Mlp):
    """Learned noise on the weights, factorised as in Fortunato et al. (2018). There is none until `shake`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        sizes = [(layer.out_features, layer.in_features + 1) for layer in self.layers]  # the last column is the bias
        self.deviations = nn.ParameterList(torch.full(size, 0.5 / size[1] ** 0.5) for size in sizes)
        self.noise: list[Tensor] = []

    def shake(self, rng: np.random.Generator | None) -> None:
        self.noise = []
        for deviation in self.deviations if rng else ():
            draws = rng.standard_normal(sum(deviation.shape), np.float32)  # type: ignore[union-attr]
            outputs, inputs = np.split(np.sign(draws) * np.sqrt(np.abs(draws)), [len(deviation)])
            self.noise.append(self.tensor(np.outer(outputs, inputs)))

    def affine(self, depth: int, values: Tensor) -> Tensor:
        if not self.noise:
            return super().affine(depth, values)
        layer, change = self.layers[depth], self.deviations[depth] * self.noise[depth]
        return nn.functional.linear(values, layer.weight + change[:, :-1], layer.bias + change[:, -1])


class ActionHead(Network):
    """`outputs` numbers for each action, (batch, actions, outputs). A candidate is judged beside the whole state."""

    def __init__(
        self, spaces: Spaces, encoder: Encoder, settings: Any, outputs: int, noisy: bool, duelling: bool
    ) -> None:
        super().__init__()
        self.spaces, self.reader, build = spaces, build_reader(encoder, settings), NoisyMlp if noisy else Mlp
        inputs = self.reader.state_width + (self.reader.row_width if spaces.columns else 0)
        count = outputs * (1 if spaces.columns else spaces.choices)
        self.net = build_head(inputs, count, settings, 0.1, build)
        self.value = (
            build(self.reader.state_width, settings.hidden, outputs, settings.activation, gain=0.1)
            if duelling
            else None
        )

    def forward(self, inputs: Inputs) -> Tensor:
        """Illegal actions have no meaningful numbers."""
        state, mask = self.reader.state(inputs.state), self.tensor(inputs.mask)
        if self.spaces.columns:
            owners = self.tensor(inputs.mask.nonzero()[0])
            scores = spread(self.net.forward(torch.cat([self.reader.rows(inputs), state[owners]], 1)), mask)
        else:
            scores = self.net.forward(state).view(len(state), self.spaces.choices, -1)
        if self.value is None:
            return scores
        mean = scores.where(mask[..., None], 0).sum(1, keepdim=True) / mask.sum(1).clamp(min=1)[:, None, None]
        return self.value.forward(state)[:, None] + scores - mean


class QNetwork(ActingNetwork):
    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__()
        quantiles = settings.quantiles if settings.distributional else 1
        self.head = ActionHead(spaces, encoder, settings, quantiles, settings.noisy, settings.duelling)
        self.eliminator = ActionHead(spaces, encoder, settings, 1, False, False) if settings.elimination else None
        self._noisy = [module for module in self.modules() if isinstance(module, NoisyMlp)]

    def shake(self, rng: np.random.Generator | None) -> None:
        for module in self._noisy:
            module.shake(rng)

    def admissible(self, inputs: Inputs) -> Tensor:
        """The legal actions, less those that are all but sure to be useless, unless that would leave none."""
        mask = self.tensor(inputs.mask)
        if self.eliminator is None:
            return mask
        kept = mask & (self.eliminator.forward(inputs)[..., 0] < ELIMINATED)
        return kept.where(kept.any(1, keepdim=True), mask)

    def scores(self, values: Tensor, allowed: Tensor) -> Tensor:
        return values.mean(2).where(allowed, ILLEGAL)

    def best(self, values: Tensor, allowed: Tensor) -> Tensor:
        return self.scores(values, allowed).argmax(1)

    def act(self, inputs: Inputs) -> Array:
        self.shake(None)
        return first_best(self.scores(self.head.forward(inputs), self.admissible(inputs)).numpy(force=True))
