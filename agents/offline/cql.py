"""Conservative Q-learning (Kumar et al., 2020), for discrete actions."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rlapps import Array, JobError, Log, LogLearner, Spaces, setting

from ..networks.encoder import Encoder, Inputs
from ..networks.layers import ILLEGAL, Activation
from ..networks.learner import NetworkLearner
from ..networks.policy import NetworkPolicy
from ..value_based.dqn import DQNSettings
from ..value_based.q_network import QNetwork
from .minibatches import FittingSettings, descend, first_policy

TEMPERATURE = 0.03  # where returns deviate by 1


class CQL(LogLearner, NetworkLearner[QNetwork]):
    """Q-learning that holds down the values of actions that the log seldom shows."""

    class Settings(FittingSettings):
        activation: Activation = setting("relu", "The hidden layers' activation")
        caution: float = setting(0.02, "The weight of the penalty, where returns deviate by 1; 0 is plain", ge=0)

    actions = ("discrete",)
    search = {"caution": (0.003, 3.0), "learning_rate": (3e-4, 1e-2)}

    def network(self, spaces: Spaces, encoder: Encoder) -> QNetwork:
        shared = self.settings.model_dump(
            include={"hidden", "activation", "network", "link_width", "rounds", "qubits", "circuit_layers"}
        )
        return QNetwork(spaces, encoder, DQNSettings(**shared))

    def fit(self, log: Log, rng: np.random.Generator) -> NetworkPolicy[QNetwork]:
        policy = first_policy(self, log, rng)
        network, usable = policy.network, np.flatnonzero(~np.isnan(log.discounts))
        if not len(usable):
            raise JobError("No row of the log has a known next state or an ending.")
        fading = np.exp(-log.discount_rate * log.elapsed.mean() * log.steps)
        returns = np.add.reduceat(log.rewards * fading, log.firsts)
        scale = max(returns.std(), abs(returns.mean()) / 10) or 1.0

        def losses(rows: Array) -> Callable[[Inputs, slice], Tensor]:
            with torch.no_grad():  # the network as it is now serves as the round's target network
                after = policy.encoder(log.seen, np.maximum(log.following[rows], 0).astype(np.int64))
                values = network.head.forward(after)[..., 0].where(network.tensor(after.mask), ILLEGAL)
                # Under the same softmax as the penalty: a maximum would pile up what that adds to logged actions.
                futures = (values * (values / TEMPERATURE).softmax(1)).sum(1).numpy()
            wanted = log.rewards[rows] / scale + np.where(log.ends[rows], 0, log.discounts[rows] * futures)
            goals, actions = (
                network.tensor(wanted.astype(np.float32)),
                network.tensor(log.actions[rows].astype(np.int64)),
            )

            def loss(inputs: Inputs, part: slice) -> Tensor:
                values = network.head.forward(inputs)[..., 0].where(network.tensor(inputs.mask), ILLEGAL)
                taken = values.take_along_dim(actions[part, None], 1)[:, 0]
                return (
                    (taken - goals[part]).square() / 2
                    + self.settings.caution * (TEMPERATURE * (values / TEMPERATURE).logsumexp(1) - taken)
                ).mean()

            return loss

        descend(policy, log, usable, losses, self.settings, rng)
        return policy
