"""One adapter for every SB3 algorithm. Only weights and our normaliser are saved, so nothing is ever unpickled."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from rlapps import Array, Observation, Spaces, TrainedPolicy, Training

from ..controls import ControlRange
from ..networks.encoder import Encoder
from ..networks.layers import load_module, module_arrays
from ..networks.learner import TorchLearner
from .heads import Pictures, Unpack, graft_heads
from .vec_env import BatchVecEnv, flatten, sb3_spaces, to_env

OURS = {
    "steps",
    "keep",
    "envs",
    "hidden",
    "activation",
    "n_quantiles",
    "lstm_hidden_size",
    "noise",
}  # not the algorithm's
REPLAY_BYTES = 2**30


class SB3Learner(TorchLearner):
    masks = True
    search = {"learning_rate": (1e-4, 1e-2), "hidden": [(32, 32), (64, 64), (128, 128)]}
    algorithm: ClassVar[Any]
    policy_name: ClassVar[str] = "MlpPolicy"

    def policy(self, spaces: Spaces) -> SB3Policy:
        return SB3Policy(self, spaces, Encoder(spaces))

    def train(self, training: Training) -> None:
        torch.distributions.Distribution.set_default_validate_args(False)  # slow, and wrong for thousands of actions
        spaces, encoder = training.spaces, Encoder(training.spaces)
        encoder.fit(training.sample.observation)
        env: VecEnv = BatchVecEnv(training, self.settings.envs, encoder)
        arguments = self.arguments(training)
        off_policy = issubclass(self.algorithm, OffPolicyAlgorithm)
        if off_policy:
            affordable = REPLAY_BYTES // (8 * math.prod(env.observation_space.shape or ()))
            arguments.setdefault("buffer_size", min(training.steps + 1000, affordable, 1_000_000))
        else:
            env = VecNormalize(env, norm_obs=False, gamma=min(arguments["gamma"], 0.999))
        model = self.algorithm(
            self.policy_name, env, policy_kwargs=self.policy_arguments(spaces, encoder),
            seed=int(training.rng().integers(2**31)), device=training.device, **arguments,
        )  # fmt: skip
        model.set_logger(Logger(None, []))
        if spaces.masked:
            graft_heads(model.policy, self.settings)
        training.begin(SB3Policy(self, spaces, encoder, model.policy))
        # Replayed observations were scaled when they were stored, so their scaling must not move.
        reporter = Reporter(training, None if off_policy else encoder)
        try:
            model.learn(training.steps, callback=reporter)
        except RuntimeError:  # torch's way of saying that probabilities are NaN, among other things
            training.advance(0, sum(weights.sum().item() for weights in model.policy.parameters()))
            raise
        reporter.report()

    def arguments(self, training: Training) -> dict[str, Any]:
        arguments = self.settings.model_dump(exclude=OURS, exclude_none=True)
        # SB3 has one discount for all steps: that of a step of average length.
        arguments.setdefault("gamma", math.exp(-training.discount_rate * training.sample.step_time))
        return arguments

    def policy_arguments(self, spaces: Spaces, encoder: Encoder) -> dict[str, Any]:
        hidden = list(self.settings.hidden)
        arguments = self.settings.model_dump(include={"n_quantiles", "lstm_hidden_size"})
        arguments["activation_fn"] = torch.nn.Tanh if self.settings.activation == "tanh" else torch.nn.ReLU
        scorer_is_actor = spaces.columns and not issubclass(self.algorithm, OffPolicyAlgorithm)
        arguments["net_arch"] = {"pi": [], "vf": hidden} if scorer_is_actor else hidden
        if spaces.masked:
            arguments["features_extractor_class"] = Unpack
            arguments["features_extractor_kwargs"] = {"spaces": spaces, "encoder": encoder}
        elif encoder.image:
            arguments["features_extractor_class"] = Pictures
            arguments["features_extractor_kwargs"] = {"encoder": encoder}
        return arguments


class Reporter(BaseCallback):
    """Tells the training of each update."""

    def __init__(self, training: Training, encoder: Encoder | None) -> None:
        super().__init__()
        self.training, self.encoder = training, encoder

    def report(self) -> None:
        if steps := self.model.num_timesteps - self.training.done:
            logged = self.model.logger.name_to_value
            if self.encoder:
                self.encoder.refresh()
            self.training.advance(steps, sum(float(value) for name, value in logged.items() if name.endswith("loss")))

    def _on_rollout_start(self) -> None:
        self.report()

    def _on_step(self) -> bool:
        return True


class SB3Policy(TrainedPolicy):
    def __init__(self, learner: SB3Learner, spaces: Spaces, encoder: Encoder, network: Any = None) -> None:
        self.learner, self.spaces, self.encoder, self.range = learner, spaces, encoder, ControlRange(spaces)
        self.network = network or self._build(spaces)
        self.remembers = hasattr(self.network, "lstm_actor")

    def _build(self, spaces: Spaces) -> Any:
        learner = self.learner
        network = learner.algorithm.policy_aliases[learner.policy_name](
            *sb3_spaces(spaces, self.encoder), lambda _: 1e-3, **learner.policy_arguments(spaces, self.encoder)
        )
        if spaces.masked:
            graft_heads(network, learner.settings)
        return network

    def _network_for(self, choices: int) -> Any:
        """The weights do not depend on the number of candidates, but SB3's objects do."""
        if choices not in self._networks:
            self._networks[choices] = self._build(self.spaces.model_copy(update={"choices": choices}))
            learned = {name: weights for name, weights in self.network.state_dict().items() if name != "log_std"}
            self._networks[choices].load_state_dict(learned, strict=False)
        return self._networks[choices]

    def begin(self, keys: Array) -> None:
        self._networks = {self.spaces.choices: self.network}
        lstm = getattr(self.network, "lstm_actor", None)
        self._memory = lstm and np.zeros((2, lstm.num_layers, len(keys), lstm.hidden_size), np.float32)

    def act(self, observation: Observation, rows: Array) -> Array:
        network, flat = self._network_for(observation.mask.shape[1]), flatten(self.spaces, self.encoder, observation)
        if self._memory is None:
            actions, _ = network.predict(flat, deterministic=True)
        else:
            actions, self._memory[:, :, rows] = network.predict(
                flat, tuple(self._memory[:, :, rows]), deterministic=True
            )
        return to_env(self.spaces, self.range, actions, observation.mask)

    def arrays(self) -> dict[str, Array]:
        return self.encoder.arrays() | module_arrays(self.network)

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.encoder.load(arrays)
        load_module(self.network, arrays)
