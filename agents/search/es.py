"""Evolution strategies (Salimans et al., 2017): mirrored changes to the weights, tried in the same worlds."""

import numpy as np
import torch
from pydantic import PositiveInt

from rlapps import Array, Training, setting

from ..experience import SharedWorlds
from ..networks.actors import Actor
from ..networks.learner import ActorLearner, PlainSettings
from ..networks.optimiser import Adam
from ..networks.policy import NetworkPolicy
from .population import population_outputs


class ESSettings(PlainSettings):
    hidden: tuple[PositiveInt, ...] = setting((), "The width of each hidden layer; none makes the policy linear")
    pairs: int = setting(8, "Mirrored pairs of changes tried in each world", ge=1, le=1024)
    worlds: int = setting(8, "The most worlds in an update, each with changes of its own", ge=1, le=1024)
    worlds_alike: bool = setting(
        True, "Each world counts the same; turn it off where rare losses matter, as in trading"
    )
    noise: float = setting(0.1, "The standard deviation of the changes", gt=0)
    learning_rate: float = setting(0.05, "Adam's step size at the start; it falls in a line to 0", gt=0)


class EvolutionStrategies(ActorLearner):
    """Evolution strategies on paired episodes; needs no gradient, no critic and no discounting."""

    Settings = ESSettings
    settings: ESSettings
    search = {"learning_rate": (0.005, 0.3), "noise": (0.02, 0.5), "pairs": [2, 4, 8, 16]}

    def train(self, training: Training) -> None:
        settings = self.settings
        policy = self.initial_policy(training)
        optimiser = Adam(policy.network.net.parameters())
        worlds = SharedWorlds(training, 2 * settings.pairs, settings.worlds, updates=100)
        training.begin(policy, {"optimiser": optimiser, "worlds": worlds})

        while training.running:
            rows, centre = worlds.begin(), optimiser.weights.cpu().numpy()
            changes = training.rng().standard_normal((len(rows) // 2, len(centre)), np.float32).repeat(2, axis=0)
            changes[1::2] *= -1
            self._play(worlds, policy, centre + np.float32(settings.noise) * changes)
            leads, used = worlds.finish(settings.worlds_alike)
            gradient = torch.from_numpy(-leads.ravel() @ changes / len(rows)).to(optimiser.weights)
            optimiser.descend(gradient, settings.learning_rate * training.remaining)
            policy.encoder.refresh()
            training.advance(used, float(gradient.sum()))

    def _play(self, worlds: SharedWorlds, policy: NetworkPolicy[Actor], weights: Array) -> None:
        batch, actor, rows = worlds.batch, policy.network, worlds.rows
        widths = np.array([actor.net.layers[0].in_features, *(layer.out_features for layer in actor.net.layers)])
        actions, squash = batch.spaces.blank_actions(batch.size), self.settings.activation == "tanh"
        while len(rows):
            inputs = policy.encoder(batch.observation, rows, learn=True)
            actions[rows] = actor.to_env(actor.greedy(population_outputs(weights, rows, widths, squash, *inputs)))
            rows = worlds.step(actions)
