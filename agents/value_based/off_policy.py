"""The loop of every replay learner: play a round of steps, then fit the network to minibatches from the memory."""

import copy
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlapps import Array, Batch, Training, setting

from ..experience import Stream
from ..networks.encoder import Inputs
from ..networks.layers import Activation
from ..networks.learner import NetworkLearner, NetworkSettings
from ..networks.optimiser import Adam
from ..networks.policy import ActingNetwork
from .replay import Replay, Transitions


class ReplaySettings(NetworkSettings):
    activation: Activation = setting("relu", "The hidden layers' activation")
    envs: int = setting(16, "Episodes played side by side", ge=1, le=4096)
    round: int = setting(256, "Steps between updates; the target network is renewed after each", "steps", ge=1)
    updates: int = setting(16, "Gradient steps in each update", ge=1)
    minibatch: int = setting(128, "Steps in each gradient step", "steps", ge=1)
    capacity: int = setting(100_000, "Steps kept for replay, or as many as fit in 256 MB", "steps", ge=1)
    learning_rate: float = setting(2e-3, "Adam's step size at the start; it falls in a line to 0", gt=0)
    n_step: int = setting(1, "Real rewards in each target", "steps", ge=1, le=1000)
    prioritised: bool = setting(False, "Replay surprising steps more often")


class ReplayLearner[Net: ActingNetwork](NetworkLearner[Net]):
    search = {"learning_rate": (2e-4, 1e-2), "updates": [8, 16, 32, 64], "n_step": [1, 3, 5]}
    quick_steps = 300_000

    @abstractmethod
    def explore(self, network: Net, inputs: Inputs, training: Training, rng: np.random.Generator) -> Array:
        """Training actions, in the network's own units."""

    @abstractmethod
    def futures(self, network: Net, targets: list[Net], after: Inputs) -> Tensor:
        """What the states that were reached are worth, as (batch, numbers that stand for a value)."""

    @abstractmethod
    def losses(
        self, network: Net, before: Inputs, actions: Tensor, wanted: Tensor, useless: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Each step's loss, and the size of its error."""

    def to_env(self, network: Net, actions: Array) -> Array:
        return actions

    def remembered(self, actions: Array, batch: Batch) -> Array:
        """What stands for the actions in the memory, once their outcome is known."""
        return actions

    def shake(self, network: Net, rng: np.random.Generator) -> None:
        """Draws new noise, for a network that has any."""

    def train(self, training: Training) -> None:
        settings, policy = self.settings, self.initial_policy(training)
        network, rows = policy.network, np.arange(settings.envs)
        targets = [copy.deepcopy(network) for _ in range(dict(settings).get("averaged", 1))]
        optimiser, stream, view = Adam(network.parameters(), 10.0), Stream(training, len(rows)), policy.view(len(rows))
        batch, scale = stream.batch, training.sample.reward_size
        replay = Replay(view.of(batch, rows), batch.spaces.blank_actions(1), min(settings.capacity, training.steps))
        parts: dict[str, Any] = {f"target {index}": target for index, target in enumerate(targets)}
        training.begin(policy, parts | {"optimiser": optimiser, "stream": stream, "view": view, "replay": replay})
        length = -(-settings.round // len(rows))

        while training.running:
            rng, before = training.rng(), view.of(batch, rows)
            for _ in range(length):
                with torch.no_grad():
                    self.shake(network, rng)
                    actions = self.explore(network, before, training, rng)
                ended = stream.step(self.to_env(network, actions))
                after = view.of(batch, rows)
                idle = (after.state == before.state).all(1) & batch.live & (batch.reward <= 0)
                discounts = np.exp(-training.discount_rate * batch.elapsed) * ~batch.terminated
                replay.add(
                    before,
                    self.remembered(actions, batch),
                    (batch.reward / scale, discounts, ~batch.live, idle | batch.status["illegal"]),
                    after,
                )
                if len(ended):
                    stream.restart(ended)
                before = view.of(batch, rows) if len(ended) else after
            loss = self._update(training, network, targets, replay, optimiser, rng)
            targets[training.done // (length * len(rows)) % len(targets)].load_state_dict(network.state_dict())
            training.advance(length * len(rows), loss)

    def _update(
        self, training: Training, network: Net, targets: list[Net], replay: Replay, optimiser: Adam,
        rng: np.random.Generator,
    ) -> float:  # fmt: skip
        settings = self.settings
        correction = 1 - 0.6 * training.remaining if settings.prioritised else None
        steps = replay.sample(settings.updates * settings.minibatch, settings.n_step, rng, correction)
        with torch.no_grad():  # all the round's targets in one pass, as the target network holds still
            futures = self.futures(network, targets, steps.after)
            discounts = network.tensor(steps.discounts)[:, None]
            wanted = network.tensor(steps.rewards)[:, None] + torch.where(discounts > 0, discounts * futures, 0)
        errors = []
        for before, actions, goal, useless, weights in self._minibatches(network, steps, wanted):
            self.shake(network, rng)
            losses, error = self.losses(network, before, actions, goal, useless)
            loss = losses @ weights / len(weights)
            optimiser.descend(optimiser.gradient(loss), settings.learning_rate * training.remaining)
            errors.append(error)
        if settings.prioritised:
            replay.prioritise(steps.places, torch.cat(errors).detach().cpu().numpy())
        return loss.item()

    def _minibatches(self, network: Net, steps: Transitions, wanted: Tensor) -> Iterator[Any]:
        size = self.settings.minibatch
        columns = (network.tensor(steps.actions), wanted, network.tensor(steps.useless), network.tensor(steps.weights))
        return zip(steps.before.split(np.arange(len(wanted)), size), *(one.split(size) for one in columns), strict=True)
