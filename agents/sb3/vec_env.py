"""Our batch as the `VecEnv` that SB3 expects."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from rlapps import Array, Observation, Spaces, Training

from ..controls import ControlRange, top, weights_of
from ..experience import Stream
from ..networks.encoder import Encoder

RATE_MEMORY = 0.998  # the weight that earlier steps keep in the average reward


def sb3_spaces(spaces: Spaces, encoder: Encoder) -> tuple[gymnasium.spaces.Box, gymnasium.Space[Any]]:
    """One flat, normalised vector: the state, a row for each candidate, the mask. Controls run from -1 to 1."""
    width = encoder.state_width + spaces.choices * (encoder.row_width + spaces.masked)
    observations = gymnasium.spaces.Box(-np.inf, np.inf, (width,), np.float32)
    if spaces.acting == "discrete":
        return observations, gymnasium.spaces.Discrete(spaces.choices)
    reach = 10 if spaces.choices else 1  # slates and weights come from a score for each row
    return observations, gymnasium.spaces.Box(-reach, reach, (spaces.choices or len(spaces.low),), np.float32)


def to_env(spaces: Spaces, controls: ControlRange, actions: Array, mask: Array) -> Array:
    if spaces.acting == "discrete":
        return actions.astype(np.int64)
    if spaces.acting == "continuous":
        return controls.to_env(actions)
    scores = np.where(mask, actions, -np.inf)
    return top(scores, spaces.picks) if spaces.picks else weights_of(scores, spaces.low[0] < 0)


def flatten(
    spaces: Spaces, encoder: Encoder, seen: Observation, rows: Array | None = None, learn: bool = False
) -> Array:
    state, legal_rows, mask = encoder(seen, rows, learn)
    if not spaces.masked:
        return state
    padded = np.zeros((*mask.shape, encoder.row_width), np.float32)
    if spaces.columns:
        padded[mask] = legal_rows
    return np.concatenate([state, padded.reshape(len(state), -1), mask], axis=1)


class BatchVecEnv(VecEnv):
    def __init__(self, training: Training, size: int, encoder: Encoder) -> None:
        self.stream, self.encoder, self.spaces = Stream(training, size, stagger=True), encoder, training.spaces
        self.batch, self.range = self.stream.batch, ControlRange(self.spaces)
        self.endless = getattr(training.scenario.domain.simulator, "continuing", False)
        self.recent = np.zeros(2)  # reward and time
        super().__init__(size, *sb3_spaces(self.spaces, encoder))

    def reset(self) -> Array:
        """SB3 calls this once, and the stream has begun its episodes already."""
        return flatten(self.spaces, self.encoder, self.batch.observation, learn=True)

    def step_async(self, actions: Array) -> None:
        self._actions = to_env(self.spaces, self.range, actions, self.batch.observation.mask)

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        batch, ended = self.batch, self.stream.step(self._actions)
        done = ~batch.live
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ended):
            for row, last in zip(ended, flatten(self.spaces, self.encoder, batch.observation, ended), strict=True):
                infos[row] = {"terminal_observation": last, "TimeLimit.truncated": not batch.terminated[row]}
            self.stream.restart(ended)
        return self.reset(), self._rewards().astype(np.float32), done, infos

    def _rewards(self) -> Array:
        """SB3 discounts by the step, so in an endless task it would gain by making steps last longer: by refusing
        calls, say. Charging each step the average reward for its time takes that gain away."""
        reward, elapsed = self.batch.reward, self.batch.elapsed
        if not self.endless:
            return reward
        self.recent = RATE_MEMORY * self.recent + (reward.sum(), elapsed.sum())
        return reward - elapsed * self.recent[0] / (self.recent[1] or 1)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(method_name)
        return list(self.batch.observation.mask.copy())

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        if attr_name not in ("render_mode", "action_masks"):
            raise AttributeError(attr_name)
        return [None] * self.num_envs

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise AttributeError(attr_name)

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        """There is nothing to release."""
