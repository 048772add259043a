"""A state's value, learned in standard units so that no learner depends on the scale of the reward."""

from typing import Any

import torch
from torch import Tensor

from rlapps import Array

from .encoder import Encoder
from .layers import Mlp, Network
from .readers import build_reader


class Critic(Network):
    mean: Tensor
    deviation: Tensor
    updates: Tensor

    def __init__(self, encoder: Encoder, settings: Any) -> None:
        super().__init__()
        self.reader = build_reader(encoder, settings)
        self.net = Mlp(
            self.reader.state_width + len(encoder.spaces.hidden), settings.hidden, 1, settings.activation, gain=0.0
        )
        for name, value in {"mean": 0.0, "deviation": 1.0, "updates": 0.0}.items():
            self.register_buffer(name, torch.tensor(value))

    def forward(self, state: Array, hidden: Tensor) -> Tensor:
        """In standard units. `hidden` is the state that the domain offers to critics alone."""
        seen = self.reader.state(state)
        return self.net.forward(torch.cat([seen, hidden], 1) if hidden.shape[1] else seen)[:, 0]

    @torch.no_grad()
    def values(self, state: Array, hidden: Array) -> Array:
        return (self.forward(state, self.tensor(hidden)) * self.deviation + self.mean).cpu().numpy()

    @torch.no_grad()
    def standardise(self, targets: Array, shortfall: float) -> Tensor:
        """Moves the units towards these targets, and the last layer so that the values only rise by `shortfall`.

        This is Pop-Art (van Hasselt et al., 2016), but for the first update: untrained values are not worth keeping.
        Gradient steps would take long to make up a shortfall that all states share.
        """
        wanted = self.tensor(targets).float()
        self.updates += 1
        weight = max(1 / float(self.updates), 0.2)
        mean = self.mean.lerp(wanted.mean(), weight)
        variance = self.deviation.square().lerp((wanted - mean).square().mean(), weight)
        deviation = variance.sqrt().maximum(1e-4 * mean.abs() + 1e-12)
        if self.updates > 1:
            last = self.net.layers[-1]
            last.weight *= self.deviation / deviation
            last.bias.copy_((last.bias * self.deviation + self.mean + shortfall - mean) / deviation)
        self.mean, self.deviation = mean, deviation
        return (wanted - mean) / deviation
