"""Asynchronous advantage actor-critic (Mnih et al., 2016)."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np
import torch

from rlapps import Training, setting

from ..experience import Stream
from ..networks.critic import Critic
from ..networks.learner import ActorLearner, NetworkSettings
from ..networks.optimiser import Adam
from .trajectories import Trajectories


class A3CSettings(NetworkSettings):
    threads: int = setting(4, "Actors, each with its own episodes and its own copy of the networks", ge=1, le=64)
    envs: int = setting(16, "Episodes that each actor plays side by side", ge=1, le=4096)
    horizon: int = setting(8, "Steps of each between updates", "steps", ge=1, le=65536)
    learning_rate: float = setting(1e-3, "Adam's step size at the start; it falls in a line to 0", gt=0)
    entropy: float = setting(0.01, "The weight of the bonus for staying random", ge=0)


class A3C(ActorLearner):
    """Actors in threads send gradients to shared weights without waiting for each other; runs do not repeat."""

    Settings = A3CSettings
    settings: A3CSettings
    search = {"learning_rate": (1e-4, 1e-2), "horizon": [4, 8, 32], "entropy": [0.0, 0.001, 0.01]}
    quick_steps = 1_000_000
    remark = "trains asynchronously, so its runs do not repeat, even with the same seed"

    def train(self, training: Training) -> None:
        settings, policy, lock, failed = (
            self.settings,
            self.initial_policy(training),
            threading.Lock(),
            threading.Event(),
        )
        critic = Critic(policy.encoder, settings).move_to(training.device)
        shared = Adam([*policy.network.parameters(), *critic.parameters()], max_norm=0.5)
        training.begin(policy, {"critic": critic, "optimiser": shared})

        def act_and_learn(rng: np.random.Generator) -> None:
            with lock:
                actor, own_critic, stream = (
                    copy.deepcopy(policy.network),
                    copy.deepcopy(critic),
                    Stream(training, settings.envs, stagger=True),
                )
            own, view = Adam([*actor.parameters(), *own_critic.parameters()]), policy.view(settings.envs)
            while training.running and not failed.is_set():
                with lock:
                    own.weights.copy_(shared.weights)
                    own_critic.mean, own_critic.deviation = critic.mean, critic.deviation
                # Other actors change the shared weights while this one plays and works out its gradient.
                steps = Trajectories.gather(stream, view, actor, rng, settings.horizon)
                estimates, targets = steps.estimate(own_critic, training.discount_rate, trace=1.0)
                with lock:
                    wanted = critic.standardise(targets, float(estimates.mean()) / settings.threads)
                    own_critic.load_state_dict(critic.state_dict())
                outputs, advantages = actor.forward(steps.inputs), actor.tensor(estimates / (estimates.std() + 1e-12))
                gain = (actor.log_probability(outputs, actor.tensor(steps.actions)) * advantages).mean()
                error = torch.nn.functional.mse_loss(
                    own_critic.forward(steps.inputs.state, actor.tensor(steps.hidden)), wanted
                )
                gradient = own.gradient(loss := 0.5 * error - gain - settings.entropy * actor.entropy(outputs))
                with lock:
                    if training.running:
                        shared.descend(gradient, settings.learning_rate * training.remaining)
                        policy.encoder.refresh()
                        training.advance(steps.size, loss.item())

        with ThreadPoolExecutor(settings.threads) as threads:
            actors = [threads.submit(act_and_learn, rng) for rng in training.rng().spawn(settings.threads)]
            try:
                for finished in as_completed(actors):
                    finished.result()
            finally:
                failed.set()
