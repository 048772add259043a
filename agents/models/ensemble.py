"""An ensemble of networks that predict a step, and a simulator that runs on it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from rlapps import Array, Episodes, InputError, JobError, Kernel, Log, Spaces

from ..controls import ControlRange
from ..networks.layers import Mlp, Network
from ..networks.optimiser import Adam

Physics = Callable[[Array, Array], tuple[Array, Array]]
MINIBATCH = 256


class Ensemble(Network):
    """Each member predicts the change of the observation, the reward, the reward of an ending, and its log-odds.

    With physics, it predicts what the known equations miss.
    """

    def __init__(self, spaces: Spaces, settings: Any) -> None:
        super().__init__()
        self.spaces, self.uses_physics, width = spaces, settings.physics, spaces.width
        self.physics: Physics | None = None
        inputs = width + (spaces.choices or len(spaces.low))
        self.members = nn.ModuleList(
            Mlp(inputs, settings.hidden, width + 3, "tanh", 0.1) for _ in range(settings.members)
        )
        # Of the observations: the mean, the deviation, the least and the most. Of the targets: the first two.
        self.seen, self.targets, self.step_time = (
            np.zeros((4, width), np.float32),
            np.zeros((2, width + 2), np.float32),
            1.0,
        )

    def _inputs(self, context: Array, actions: Array) -> torch.Tensor:
        if self.spaces.choices:
            acted = actions[:, None] == np.arange(self.spaces.choices)
        else:
            acted = (actions - (controls := ControlRange(self.spaces)).middle) / controls.reach.clip(min=1e-30)
        return torch.from_numpy(np.hstack([(context - self.seen[0]) / (self.seen[1] + 1e-9), acted], dtype=np.float32))

    def _known(self, context: Array, actions: Array) -> Array:
        """The next observation, the reward and that of an ending, as far as they are known without learning."""
        if self.uses_physics and not self.physics:
            raise InputError("This policy plans with its domain's equations, so it runs only in its scenario.")
        following, rewards = self.physics(context, actions) if self.physics else (context, np.zeros(len(context)))
        return np.column_stack([following, rewards, np.zeros(len(context))])

    def fit(self, log: Log, updates: int, rng: np.random.Generator) -> None:
        context, ends, width = log.seen.context[log.states], log.ends, self.spaces.width
        wanted = np.column_stack([log.seen.context[log.following], log.rewards, log.rewards]) - self._known(
            context, log.actions
        )
        counts = np.column_stack([*[np.ones(len(log), np.bool_)] * width, ~ends, ends])
        if not self.seen.any():  # the units stay as they are, so that a later fit goes on from this one
            masked = np.ma.array(wanted, mask=~counts)
            self.seen[:2], self.targets[:] = (
                (context.mean(0), context.std(0)),
                (masked.mean(0).filled(0), masked.std(0).filled(1)),
            )
        elif ends.any():
            self.targets[:, -1] = wanted[ends, -1].mean(), wanted[ends, -1].std()
        self.seen[2:], self.step_time = (log.seen.context.min(0), log.seen.context.max(0)), float(log.elapsed.mean())
        inputs, weights = self._inputs(context, log.actions), torch.from_numpy(counts * np.float32(1))
        goals = torch.from_numpy(((wanted - self.targets[0]) / (self.targets[1] + 1e-6)).astype(np.float32))
        for member in self.members:
            optimiser = Adam(member.parameters(), 10.0)
            for update in range(updates):
                rows = torch.from_numpy(rng.integers(len(log), size=MINIBATCH))
                outputs = member.forward(inputs[rows])
                errors = nn.functional.smooth_l1_loss(outputs[:, :-1], goals[rows], reduction="none", beta=0.1)
                ending = nn.functional.binary_cross_entropy_with_logits(outputs[:, -1], weights[rows, -1])
                loss = (errors * weights[rows]).sum(1).mean() + 5 * ending
                optimiser.descend(optimiser.gradient(loss), 5e-3 * (1 - update / updates))
            if not loss.isfinite():
                raise JobError(f"Training diverged: the model's loss is {loss.item()}.")

    @torch.no_grad()
    def predict(self, context: Array, actions: Array, members: Array) -> tuple[Array, Array, Array]:
        """The next observations, the rewards, and which episodes end; each row by its own member."""
        inputs, outputs = self._inputs(context, actions), np.empty((len(context), self.spaces.width + 3), np.float32)
        for index, member in enumerate(self.members):
            rows = np.flatnonzero(members == index)
            outputs[rows] = member.forward(inputs[rows]).numpy()
        values, ends = (
            self._known(context, actions) + self.targets[0] + self.targets[1] * outputs[:, :-1],
            outputs[:, -1] > 0,
        )
        return values[:, :-2].clip(self.seen[2], self.seen[3]), np.where(ends, values[:, -1], values[:, -2]), ends

    def arrays(self) -> dict[str, Array]:
        return super().arrays() | {
            "seen": self.seen.copy(),
            "targets": self.targets.copy(),
            "step_time": np.array([self.step_time]),
        }

    def load(self, arrays: Mapping[str, Array]) -> None:
        super().load(arrays)
        self.seen[:], self.targets[:], self.step_time = arrays["seen"], arrays["targets"], float(arrays["step_time"][0])


class Imagined(Kernel):
    """Episodes start at `starts`, and each step comes from one of the members, as in Kurutach et al. (2018)."""

    def __init__(self, model: Ensemble, size: int, starts: list[Array], length: int) -> None:
        super().__init__(model.spaces.with_hidden(()), size)
        self.world, self.starts, self.length = model, starts, length
        self.state = [self.hidden]  # the observation is all its state

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.observation.context[rows] = self.starts[0][episodes.keys % np.uint64(len(self.starts[0]))]

    def advance(self, actions: Array) -> None:
        (rows,), context, steps = self.live.nonzero(), self.observation.context, self.status["steps"]
        members = ((self.keys[rows] >> np.uint64(8)).astype(np.int64) + steps[rows]) % len(self.world.members)
        context[rows], self.reward[rows], self.terminated[rows] = self.world.predict(
            context[rows], actions[rows], members
        )
        self.elapsed[:], self.truncated[rows] = (
            self.world.step_time,
            (steps[rows] >= self.length) & ~self.terminated[rows],
        )
