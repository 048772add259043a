"""Behaviour cloning (Pomerleau, 1989)."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from rlapps import Array, Log, LogLearner

from ..networks.actors import Actor
from ..networks.encoder import Inputs
from ..networks.learner import ActorLearner
from ..networks.policy import NetworkPolicy
from .minibatches import FittingSettings, descend, first_policy


class BehaviourCloning(LogLearner, ActorLearner):
    """Learns to predict the logged actions, and takes the likeliest."""

    Settings = FittingSettings.with_defaults(explore=0.0)
    actions = ("discrete", "continuous", "slate")

    def fit(self, log: Log, rng: np.random.Generator) -> NetworkPolicy[Actor]:
        clone(policy := first_policy(self, log, rng), log, self.settings, rng)
        return policy


def clone(
    policy: NetworkPolicy[Actor], log: Log, settings: FittingSettings, rng: np.random.Generator, softness: float = 0
) -> None:
    """`softness` is a bonus for entropy, which leaves a clone's choices open to further learning."""
    actor = policy.network

    def losses(rows: Array) -> Callable[[Inputs, slice], Tensor]:
        actions = actor.tensor(actor.from_env(log.actions[rows]))

        def loss(inputs: Inputs, part: slice) -> Tensor:
            outputs = actor.forward(inputs)
            return actor.imitation_loss(outputs, actions[part]) - softness * actor.entropy(outputs)

        return loss

    descend(policy, log, np.arange(len(log)), losses, settings, rng)
