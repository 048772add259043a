"""REINFORCE (Williams, 1992): one gradient step for each batch of whole episodes."""

from typing import Literal

import numpy as np
import torch

from rlapps import Array, Training, setting

from ..experience import SharedWorlds
from ..networks.actors import Actor
from ..networks.critic import Critic
from ..networks.learner import ActorLearner, NetworkSettings
from ..networks.optimiser import Adam
from .trajectories import Trajectories

CHUNK = 2048  # steps in each pass through the network, so that they stay in the processor's cache


class ReinforceSettings(NetworkSettings.with_defaults(hidden=(32, 32), activation="relu")):  # type: ignore[misc]
    baseline: Literal["rollouts", "learned", "none"] = setting(
        "rollouts", "What a return is compared with: other rollouts of the same world, a critic, or nothing"
    )
    rollouts: int = setting(16, "Episodes played in each world, or in a group of worlds", ge=2, le=1024)
    worlds: int = setting(16, "The most such groups in an update", ge=1, le=1024)
    learning_rate: float = setting(1e-2, "Adam's step size at the start; it falls in a line to 0", gt=0)
    entropy: float = setting(0.0, "The weight of the bonus for staying random", ge=0)


class Reinforce(ActorLearner):
    """Monte Carlo policy gradient; by default, rollouts of one world are each other's baseline."""

    Settings = ReinforceSettings
    settings: ReinforceSettings
    search = {"learning_rate": (1e-3, 5e-2), "rollouts": [4, 8, 16, 32], "entropy": [0.0, 0.001, 0.01]}

    def train(self, training: Training) -> None:
        settings = self.settings
        policy = self.initial_policy(training)
        critic = Critic(policy.encoder, settings).move_to(training.device)
        optimiser, critic_optimiser = Adam(policy.network.parameters()), Adam(critic.parameters())
        paired = settings.baseline == "rollouts"
        worlds = SharedWorlds(training, settings.rollouts, settings.worlds, updates=300, shared=paired)
        view = policy.view(worlds.batch.size)
        training.begin(policy, {"critic": critic, "adam": optimiser, "critic_adam": critic_optimiser, "worlds": worlds})

        while training.running:
            steps, rows = Trajectories(worlds.batch, view, policy.network, training.rng()), worlds.begin()
            while len(rows):
                rows = worlds.step(steps.choose(rows))
                steps.record()
            steps.close()
            leads, used = worlds.finish()
            if paired:
                advantages = leads.ravel()[steps.rows].astype(np.float32)
            else:
                learned = critic if settings.baseline == "learned" else None
                advantages, targets = steps.estimate(learned, training.discount_rate, trace=1.0)
                if learned:
                    wanted = critic.standardise(targets, float(advantages.mean()))
                    error = torch.nn.functional.mse_loss(
                        critic.forward(steps.inputs.state, critic.tensor(steps.hidden)), wanted
                    )
                    critic_optimiser.descend(critic_optimiser.gradient(error), settings.learning_rate)
            gradient = self._gradient(steps, advantages, policy.network, optimiser)
            optimiser.descend(gradient, settings.learning_rate * training.remaining)
            policy.encoder.refresh()
            training.advance(used, float(gradient.sum()))

    def _gradient(self, steps: Trajectories, advantages: Array, actor: Actor, optimiser: Adam) -> torch.Tensor:
        gradient = torch.zeros_like(optimiser.weights)
        columns = (actor.tensor(column).split(CHUNK) for column in (steps.actions, advantages))
        for inputs, actions, weights in zip(steps.inputs.split(np.arange(steps.size), CHUNK), *columns, strict=True):
            outputs = actor.forward(inputs)
            gain = actor.log_probability(outputs, actions) @ weights
            if self.settings.entropy:
                gain = gain + self.settings.entropy * len(actions) * actor.entropy(outputs)
            gradient -= optimiser.gradient(gain / steps.size)
        return gradient
