"""The SB3 algorithms on offer. Settings keep SB3's names; one that is left out keeps SB3's default."""

from typing import Any, ClassVar

import numpy as np
import sb3_contrib
import stable_baselines3 as sb3
from pydantic import create_model
from stable_baselines3.common.noise import NormalActionNoise

from rlapps import Array, Training, setting

from ..networks.learner import LayerSettings
from .adapter import SB3Learner

SETTINGS: dict[str, tuple[Any, str, dict[str, float]]] = {
    "envs": (int, "Episodes played side by side", {"ge": 1, "le": 65536}),
    "learning_rate": (float, "The optimiser's step size", {"gt": 0}),
    "gamma": (float, "The discount for each step; by default the scenario's, over an average step", {"ge": 0, "le": 1}),
    "n_steps": (int, "Steps of each episode between updates", {"ge": 2}),
    "batch_size": (int, "Steps in each gradient step", {"ge": 2}),
    "n_epochs": (int, "Passes over each rollout", {"ge": 1}),
    "gae_lambda": (float, "How far advantages trust rewards over the critic", {"ge": 0, "le": 1}),
    "ent_coef": (float, "The weight of the bonus for staying random", {"ge": 0}),
    "clip_range": (float, "How far an update may change an action's probability", {"gt": 0}),
    "target_kl": (float, "The size of the trust region", {"gt": 0}),
    "lstm_hidden_size": (int, "The memory's width", {"ge": 1}),
    "buffer_size": (int, "Steps kept for replay; by default all that fit in 1 GB", {"ge": 1}),
    "learning_starts": (int, "Steps before the first update", {"ge": 0}),
    "train_freq": (int, "Steps of each episode between updates", {"ge": 1}),
    "gradient_steps": (int, "Gradient steps in each update", {"ge": 1}),
    "tau": (float, "How far each update moves the target network", {"gt": 0, "le": 1}),
    "target_update_interval": (int, "Steps between updates of the target network", {"ge": 1}),
    "exploration_fraction": (float, "The share of the budget over which exploration falls", {"gt": 0, "le": 1}),
    "exploration_final_eps": (float, "The last chance of a random action", {"ge": 0, "le": 1}),
    "n_quantiles": (int, "Quantiles of each action's value", {"ge": 1}),
    "noise": (float, "The deviation of exploration noise, where controls run from -1 to 1", {"ge": 0}),
}
ON_POLICY = {"envs": 8, "learning_rate": None, "gamma": None, "n_steps": 256, "gae_lambda": None}
CLIPPED = ON_POLICY | {"batch_size": 256, "n_epochs": None, "ent_coef": None, "clip_range": None}
OFF_POLICY = dict.fromkeys(
    ["learning_rate", "gamma", "batch_size", "buffer_size", "train_freq", "gradient_steps", "tau"]
)
OFF_POLICY |= {"envs": 1, "learning_starts": None}
EPSILON_GREEDY = OFF_POLICY | {"envs": 4, "train_freq": 1, "learning_rate": 1e-3, "batch_size": 64}
EPSILON_GREEDY |= {"target_update_interval": 500, "exploration_fraction": None, "exploration_final_eps": None}


def _settings(defaults: dict[str, Any], activation: str = "tanh") -> type[LayerSettings]:
    fields: dict[str, Any] = {}
    for name, default in defaults.items():
        kind, description, limits = SETTINGS[name]
        fields[name] = (kind | None if default is None else kind, setting(default, description, "", **limits))
    inherited = LayerSettings.model_fields["activation"]
    fields["activation"] = (inherited.annotation, setting(activation, inherited.description or ""))
    return create_model("SB3Settings", __base__=LayerSettings, **fields)


def _exploring_legally(algorithm: Any) -> Any:
    """SB3's epsilon-greedy choice draws from all actions; this draws again among the legal ones."""

    class Legal(algorithm):
        def _sample_action(self, *args: Any, **kwargs: Any) -> tuple[Array, Array]:
            actions, _ = super()._sample_action(*args, **kwargs)
            mask = self.env.batch.observation.mask
            for row in np.flatnonzero(~mask[np.arange(len(mask)), actions]):
                actions[row] = np.random.choice(np.flatnonzero(mask[row]))  # SB3 seeds and uses the global generator
            return actions, actions

    return Legal


class PPO(SB3Learner):
    """SB3's proximal policy optimisation."""

    algorithm, Settings, quick_steps = sb3.PPO, _settings(CLIPPED), 400_000
    actions = ("discrete", "continuous", "slate", "weights")


class MaskablePPO(SB3Learner):
    """sb3-contrib's PPO with action masks."""

    algorithm, Settings, quick_steps = sb3_contrib.MaskablePPO, _settings(CLIPPED), 400_000
    actions = ("discrete",)


class RecurrentPPO(SB3Learner):
    """sb3-contrib's PPO with an LSTM."""

    algorithm, Settings, quick_steps = sb3_contrib.RecurrentPPO, _settings(CLIPPED | {"lstm_hidden_size": 64}), 40_000
    policy_name = "MlpLstmPolicy"


class A2C(SB3Learner):
    """SB3's advantage actor-critic."""

    algorithm, Settings, quick_steps = sb3.A2C, _settings(ON_POLICY | {"n_steps": 5, "ent_coef": None}), 400_000


class TRPO(SB3Learner):
    """sb3-contrib's trust region policy optimisation."""

    algorithm, quick_steps = sb3_contrib.TRPO, 300_000
    Settings = _settings(ON_POLICY | {"batch_size": None, "target_kl": None})


class DQN(SB3Learner):
    """SB3's deep Q-network."""

    algorithm, Settings, quick_steps = _exploring_legally(sb3.DQN), _settings(EPSILON_GREEDY, "relu"), 80_000
    actions = ("discrete",)


class QRDQN(SB3Learner):
    """sb3-contrib's quantile regression DQN."""

    algorithm, quick_steps = _exploring_legally(sb3_contrib.QRDQN), 50_000
    Settings = _settings(EPSILON_GREEDY | {"n_quantiles": 25}, "relu")
    actions = ("discrete",)


class SAC(SB3Learner):
    """SB3's soft actor-critic."""

    algorithm, Settings, quick_steps = sb3.SAC, _settings(OFF_POLICY | {"learning_rate": 1e-3}, "relu"), 15_000
    actions = ("continuous",)


class TD3(SB3Learner):
    """SB3's twin delayed DDPG."""

    algorithm, Settings, quick_steps = sb3.TD3, _settings(OFF_POLICY | {"noise": 0.1}, "relu"), 20_000
    actions = ("continuous",)

    def arguments(self, training: Training) -> dict[str, Any]:
        none = np.zeros(len(training.spaces.low))
        return super().arguments(training) | {"action_noise": NormalActionNoise(none, none + self.settings.noise)}


class DDPG(TD3):
    """SB3's deep deterministic policy gradient."""

    algorithm: ClassVar[Any] = sb3.DDPG

    def policy_arguments(self, *args: Any) -> dict[str, Any]:
        return super().policy_arguments(*args) | {"n_critics": 1}
