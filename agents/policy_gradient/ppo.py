"""Proximal policy optimisation (Schulman et al., 2017)."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from rlapps import Training, setting

from ..experience import Stream, Variables
from ..networks.actors import Actor
from ..networks.critic import Critic
from ..networks.encoder import Inputs
from ..networks.learner import ActorLearner, NetworkSettings
from ..networks.optimiser import Adam
from .trajectories import Trajectories


class PPOSettings(NetworkSettings):
    envs: int | None = setting(
        None, "Episodes played side by side; by default 32 to 256, by the budget", ge=1, le=65536
    )
    horizon: int | None = setting(
        None, "Steps of each between updates; by default it grows from 16 to 128", "steps", ge=1, le=65536
    )
    epochs: int = setting(4, "Passes over each rollout", ge=1)
    minibatch: int | None = setting(None, "Steps in each gradient step; by default 256 to 512", "steps", ge=1)
    learning_rate: float = setting(4e-3, "Adam's step size at the start; it falls in a line to 0", gt=0)
    objective: Literal["clip", "kl"] = setting("clip", "What keeps updates small: clipping, or an adaptive KL penalty")
    target_kl: float = setting(0.01, "The divergence in each update that the penalty steers for", gt=0)
    clip: float = setting(0.2, "How far an update may change an action's probability", gt=0)
    gae_lambda: float = setting(0.95, "How far advantages trust rewards over the critic", ge=0, le=1)
    gae_time: float | None = setting(None, "In place of gae_lambda: the simulated time in which that trust fades", gt=0)
    entropy: float = setting(0.01, "The first weight of the bonus for staying random; it falls to 0", ge=0)
    max_grad_norm: float = setting(0.5, "Longer gradients are shortened to this", gt=0)


class PPO(ActorLearner):
    """Proximal policy optimisation, with masks and discounting by elapsed time."""

    Settings = PPOSettings
    settings: PPOSettings
    search = {"learning_rate": (1e-4, 1e-2), "horizon": [16, 64, 256], "epochs": (1, 8), "gae_lambda": (0.8, 1.0)}

    def train(self, training: Training) -> None:
        settings = self.settings
        policy = self.initial_policy(training)
        critic = Critic(policy.encoder, settings).move_to(training.device)
        optimiser = Adam([*policy.network.parameters(), *critic.parameters()], settings.max_grad_norm)
        envs = settings.envs or int(np.clip(training.steps // 12_800, 32, 256))
        stream, view, self._penalty = Stream(training, envs, stagger=True), policy.view(envs), np.ones(1)
        state: dict[str, Any] = {"critic": critic, "optimiser": optimiser, "stream": stream, "view": view}
        training.begin(policy, state | {"penalty": Variables(self._penalty)})

        while training.running:
            rng = training.rng()
            # Frequent updates make the easy gains fast; longer rollouts then see further ahead.
            horizon = settings.horizon or int(np.clip(training.done // (30 * envs), 16, 128))
            steps = Trajectories.gather(stream, view, policy.network, rng, horizon)
            loss = self._update(steps, policy.network, critic, optimiser, training, rng)
            policy.encoder.refresh()
            training.advance(steps.size, loss)

    def _update(
        self, steps: Trajectories, actor: Actor, critic: Critic, optimiser: Adam, training: Training,
        rng: np.random.Generator,
    ) -> float:  # fmt: skip
        settings = self.settings
        trace = np.exp(-steps.elapsed / settings.gae_time) if settings.gae_time else settings.gae_lambda
        estimates, targets = steps.estimate(critic, training.discount_rate, trace)
        actions = actor.tensor(steps.actions)
        with torch.no_grad():
            before = actor.log_probability(actor.forward(steps.inputs), actions)
        advantages = actor.tensor((estimates - estimates.mean()) / (estimates.std() + 1e-12))
        columns = (
            actions,
            before,
            advantages,
            critic.standardise(targets, float(estimates.mean())),
            actor.tensor(steps.hidden),
        )
        size = settings.minibatch or int(np.clip(steps.size // 8, 256, 512))
        for _ in range(settings.epochs):
            order = rng.permutation(steps.size)
            shuffled = (column[actor.tensor(order)].split(size) for column in columns)
            for minibatch in zip(steps.inputs.split(order, size), *shuffled, strict=True):
                loss = self._loss(actor, critic, settings.entropy * training.remaining, *minibatch)
                optimiser.descend(optimiser.gradient(loss), settings.learning_rate * training.remaining)
        if settings.objective == "kl":
            with torch.no_grad():
                moved = float(divergence(actor.log_probability(actor.forward(steps.inputs), actions) - before))
            self._penalty[0] = adapted(self._penalty[0], moved, settings.target_kl)
        return loss.item()

    def _loss(
        self, actor: Actor, critic: Critic, entropy: float, inputs: Inputs, actions: Tensor, before: Tensor,
        advantages: Tensor, targets: Tensor, hidden: Tensor,
    ) -> Tensor:  # fmt: skip
        settings, outputs = self.settings, actor.forward(inputs)
        change = actor.log_probability(outputs, actions) - before
        if settings.objective == "kl":
            gain = (change.exp() * advantages).mean() - float(self._penalty[0]) * divergence(change)
        else:
            ratio, clip = change.exp(), settings.clip
            gain = torch.minimum(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages).mean()
        if entropy:
            gain = gain + entropy * actor.entropy(outputs)
        return 0.5 * torch.nn.functional.mse_loss(critic.forward(inputs.state, hidden), targets) - gain


def divergence(change: Tensor) -> Tensor:
    """An unbiased estimate of KL(old, new), from how the log-probabilities of the old policy's actions changed."""
    return (change.expm1() - change).mean()


def adapted(penalty: float, moved: float, target: float) -> float:
    factor = 2 if moved > 1.5 * target else 0.5 if moved < target / 1.5 else 1
    return min(max(penalty * factor, 0.01), 1000)
