"""Replay learners for continuous actions, which explore by adding noise to a deterministic policy."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from rlapps import Array, Spaces, Training, setting

from ..controls import ControlRange
from ..networks.encoder import Encoder, Inputs
from ..networks.layers import Mlp
from ..networks.policy import ActingNetwork
from ..networks.readers import build_reader
from .off_policy import ReplayLearner, ReplaySettings


class ContinuousSettings(ReplaySettings):
    noise: float = setting(0.2, "The deviation of exploration noise, where controls run from -1 to 1", ge=0)


class Steering(ActingNetwork):
    """A deterministic policy, and a reader of their own for the parts that judge it."""

    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__()
        self.range, self.controls = ControlRange(spaces), len(spaces.low)
        self.reader, self.critic_reader = build_reader(encoder, settings), build_reader(encoder, settings)
        self.actor = Mlp(self.reader.state_width, settings.hidden, self.controls, settings.activation, gain=0.01)

    def steer(self, inputs: Inputs) -> Tensor:
        return self.actor.forward(self.reader.state(inputs.state)).tanh()

    def act(self, inputs: Inputs) -> Array:
        return self.range.to_env(self.steer(inputs).cpu().numpy())


class ContinuousLearner[Steered: Steering](ReplayLearner[Steered]):
    Settings = ContinuousSettings
    actions, observations, masks = ("continuous",), ("finite", "vector", "image"), False

    def explore(self, network: Steered, inputs: Inputs, training: Training, rng: np.random.Generator) -> Array:
        actions = network.steer(inputs).cpu().numpy()
        return (actions + self.settings.noise * rng.standard_normal(actions.shape, np.float32)).clip(-1, 1)

    def to_env(self, network: Steered, actions: Array) -> Array:
        return network.range.to_env(actions)


class QuadraticNetwork(Steering):
    """Q(s, a) = V(s) - |L(s) (a - policy(s))|^2 / 2, so that the policy's action is always the best."""

    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__(spaces, encoder, settings)
        self.critic = Mlp(self.reader.state_width, settings.hidden, 1 + self.controls**2, settings.activation, gain=0.1)

    def judge(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """V, and the triangular L."""
        outputs = self.critic.forward(self.critic_reader.state(inputs.state))
        entries = outputs[:, 1:].unflatten(1, (self.controls, self.controls))
        return outputs[:, :1], entries.triu(1) + torch.diag_embed(
            torch.nn.functional.softplus(entries.diagonal(0, 1, 2))
        )

    def value(self, inputs: Inputs, actions: Tensor) -> Tensor:
        value, factor = self.judge(inputs)
        return value - (factor * (actions - self.steer(inputs))[:, None]).sum(2).square().sum(1, keepdim=True) / 2


class NAF(ContinuousLearner[QuadraticNetwork]):
    """Q-learning for continuous actions, by normalised advantage functions (Gu et al., 2016)."""

    quick_steps = 200_000

    def network(self, spaces: Spaces, encoder: Encoder) -> QuadraticNetwork:
        return QuadraticNetwork(spaces, encoder, self.settings)

    def futures(self, network: QuadraticNetwork, targets: list[QuadraticNetwork], after: Inputs) -> Tensor:
        return targets[0].judge(after)[0]

    def losses(
        self, network: QuadraticNetwork, before: Inputs, actions: Tensor, wanted: Tensor, useless: Tensor
    ) -> tuple[Tensor, Tensor]:
        errors = (network.value(before, actions) - wanted)[:, 0]
        return errors.square(), errors.abs()


class ActorCriticNetwork(Steering):
    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__(spaces, encoder, settings)
        self.critic = Mlp(self.reader.state_width + self.controls, settings.hidden, 1, settings.activation, gain=0.1)

    def value(self, state: Tensor, actions: Tensor) -> Tensor:
        return self.critic.forward(torch.cat([state, actions], 1))


class RDPG(ContinuousLearner[ActorCriticNetwork]):
    """Recurrent deterministic policy gradient (Heess et al., 2015): DDPG with an LSTM in actor and critic."""

    Settings, quick_steps = ContinuousSettings.with_defaults(network="lstm"), 60_000

    def network(self, spaces: Spaces, encoder: Encoder) -> ActorCriticNetwork:
        return ActorCriticNetwork(spaces, encoder, self.settings)

    def futures(self, network: ActorCriticNetwork, targets: list[ActorCriticNetwork], after: Inputs) -> Tensor:
        return targets[0].value(targets[0].critic_reader.state(after.state), targets[0].steer(after))

    def losses(
        self, network: ActorCriticNetwork, before: Inputs, actions: Tensor, wanted: Tensor, useless: Tensor
    ) -> tuple[Tensor, Tensor]:
        state, chosen = network.critic_reader.state(before.state), network.steer(before)
        errors = (network.value(state, actions) - wanted)[:, 0]
        # The critic's slope is taken as given, so that the actor's loss does not move the critic.
        probe = chosen.detach().requires_grad_()
        (slope,) = torch.autograd.grad(network.value(state.detach(), probe).sum(), probe)
        # A slight pull towards the middle keeps tanh from saturating before the critic knows anything.
        return errors.square() - (slope * chosen).sum(1) + 1e-3 * chosen.mul(0.999).atanh().square().sum(
            1
        ), errors.abs()
