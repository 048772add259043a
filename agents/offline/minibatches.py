"""Gradient descent over a log, for the learners that train a network on one."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rlapps import Array, JobError, Log, LogSettings, setting

from ..networks.encoder import Inputs
from ..networks.layers import Network
from ..networks.learner import NetworkLearner, NetworkSettings
from ..networks.optimiser import Adam
from ..networks.policy import ActingNetwork, NetworkPolicy

ROUND = 20  # gradient steps on rows that are drawn together
Losses = Callable[[Array], Callable[[Inputs, slice], Tensor]]  # a round's rows -> (some of them, which) -> their loss


class FittingSettings(NetworkSettings, LogSettings):
    updates: int = setting(3000, "Gradient steps", ge=1)
    minibatch: int = setting(256, "Rows in each", ge=1)
    learning_rate: float = setting(3e-3, "Adam's step size at the start; it falls in a line to 0", gt=0)


def first_policy[Net: ActingNetwork](
    learner: NetworkLearner[Net], log: Log, rng: np.random.Generator
) -> NetworkPolicy[Net]:
    if learner.settings.network == "lstm":
        raise JobError("A log's rows are drawn one by one, so the network lstm cannot learn from it.")
    torch.manual_seed(int(rng.integers(2**63)))
    policy = learner.policy(log.spaces)
    policy.encoder.fit(log.seen.take(rng.choice(log.states, 20_000 if log.seen.context.shape[1] < 500 else 500)))
    return policy


def descend[Net: ActingNetwork](
    policy: NetworkPolicy[Net],
    log: Log,
    rows: Array,
    losses: Losses,
    settings: FittingSettings,
    rng: np.random.Generator,
) -> None:
    network: Network = policy.network
    optimiser, size = Adam(network.parameters(), 10.0), settings.minibatch
    for done in range(0, settings.updates, ROUND):
        drawn = rng.choice(rows, ROUND * size)
        inputs, loss_of = policy.encoder(log.seen, log.states[drawn].astype(np.int64)), losses(drawn)
        for index, minibatch in enumerate(inputs.split(np.arange(len(drawn)), size)):
            loss = loss_of(minibatch, slice(index * size, (index + 1) * size))
            optimiser.descend(optimiser.gradient(loss), settings.learning_rate * (1 - done / settings.updates))
        if not loss.isfinite():
            raise JobError(f"Training diverged: the loss is {loss.item()} after {done + ROUND:,} updates.")
