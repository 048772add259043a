"""Gymnasium's single and vector interfaces over any simulator's batch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from .errors import InputError, unknown
from .scenario import load_scenario
from .simulators.batch import Batch
from .simulators.gym_spaces import GymSpaces
from .simulators.randomness import SPLITS, Episodes, Split, episode_keys, root_key
from .simulators.spaces import Array

RENDERING: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 5}


class Dealer:
    """Owns a batch, and hands each of its rows one episode after another."""

    def __init__(self, name: str | Path, size: int, split: Split | None, settings: dict[str, Any]) -> None:
        scenario = load_scenario(name, settings)
        self._domain = scenario.domain
        self.split = split or scenario.domain.default_split(scenario.settings)
        if self.split not in SPLITS:
            raise unknown("split", self.split, SPLITS)
        listed = scenario.instances if self.split == "test" else None
        self._cycle = len(listed) if listed else 0
        self.batch = scenario.batch(size, Episodes.of(self.split, range(self._cycle or 1)))
        self.seed(int(np.random.SeedSequence().generate_state(1)[0]) if self.split == "train" else 0)

    def seed(self, seed: int | Sequence[int]) -> None:
        """One seed spreads its episodes over the rows; with a seed for each row, each plays as a single env would."""
        size = self.batch.size
        if isinstance(seed, int | np.integer):
            self._roots = np.full(size, root_key(int(seed), self.split))
            self.upcoming, self._stride = np.arange(size), size
        elif len(seed) == size:
            self._roots = np.array([root_key(int(one), self.split) for one in seed])
            self.upcoming, self._stride = np.zeros(size, np.int64), 1
        else:
            raise InputError(f"Give one seed or {size}, not {len(seed)}.")

    def deal(self, rows: Array) -> None:
        numbers = self.upcoming[rows]
        self.upcoming[rows] += self._stride
        if self._cycle:
            numbers %= self._cycle
        self.batch.reset(rows, Episodes(self.split, numbers, episode_keys(self._roots[rows], numbers)))

    def render(self, row: int) -> Array:
        from .replays.frames import frame  # matplotlib is slow to import

        return frame(self._domain, self.batch, row)


def _checked(render_mode: str | None) -> str | None:
    if render_mode not in (None, *RENDERING["render_modes"]):
        raise unknown("render_mode", str(render_mode), RENDERING["render_modes"])
    return render_mode


def _reward_space(batch: Batch) -> gymnasium.spaces.Box:
    """As in MO-Gymnasium."""
    if not batch.objectives:
        raise InputError("This scenario's reward has no parts, so it takes no vector_reward.")
    return gymnasium.spaces.Box(-np.inf, np.inf, (len(batch.objectives),), np.float32)


class Env(gymnasium.Env[Any, Any]):
    """A batch of one. `info` has `action_mask`, `elapsed` and `illegal_action`, and at the end the domain's metrics."""

    metadata = RENDERING

    def __init__(
        self, scenario: str | Path, split: Split | None = None, render_mode: str | None = None,
        vector_reward: bool = False, **settings: Any,
    ) -> None:  # fmt: skip
        self.render_mode = _checked(render_mode)
        self._dealer = Dealer(scenario, 1, split, settings)
        self.batch = self._dealer.batch
        self.spaces = self.batch.spaces
        self.observation_space, self.action_space = self.spaces.observation_space(), self.spaces.action_space()
        self._view, self._action = self.batch.observation.take(0), self.spaces.blank_actions(1)
        self._mask = self._view.mask.view(np.int8) if self.spaces.masked else None
        self._live, self._vector_reward = False, vector_reward
        if vector_reward:
            self.reward_space, self.reward_dim = _reward_space(self.batch), len(self.batch.objectives)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options={"episode": 7}` plays that episode of the split; otherwise the next one comes."""
        super().reset(seed=None if seed is None else int(seed))
        if seed is not None:
            self._dealer.seed(seed)
        if options and "episode" in options:
            self._dealer.upcoming[0] = options["episode"]
        self._dealer.deal(np.zeros(1, np.int64))
        self._live = True
        return self._observe({})

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._live:
            raise gymnasium.error.ResetNeeded("Call reset() before step(), and after an episode has ended.")
        self._action[0] = self.spaces.action_from_gymnasium(action)
        self.batch.step(self._action)
        status: Any = self.batch.status.item(0)
        reward, elapsed, terminated, truncated, self._live, illegal = status[:6]
        observation, info = self._observe({"elapsed": elapsed, "illegal_action": illegal})
        if not self._live:
            # Gymnasium wants infos that compare equal, which NaN does not.
            info |= {name: value for name, value in self.batch.measure(0).items() if not np.isnan(value)}
        if self._vector_reward:
            reward = self.batch.reward_parts()[0].astype(np.float32)
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return self._dealer.render(0) if self.render_mode else None

    def action_masks(self) -> Array:
        return self._view.mask.copy()

    def _observe(self, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if self._mask is not None:
            info["action_mask"] = self._mask.copy()
        return self.spaces.to_gymnasium(self._view), info


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """`num_envs` episodes in one call. Like Gymnasium's own, it resets a row in the step after its ending."""

    metadata = RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        scenario: str | Path,
        num_envs: int = 1,
        split: Split | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        vector_reward: bool = False,
        **settings: Any,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1, not {num_envs}.")
        self.render_mode = _checked(render_mode)
        self._dealer = Dealer(scenario, num_envs, split, settings)
        self.batch, self.num_envs = self._dealer.batch, num_envs
        self.spaces = self.batch.spaces
        self.single_observation_space = self.spaces.observation_space()
        self.single_action_space = self.spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = RENDERING | {"autoreset_mode": self._mode}
        self._actions = self.spaces.blank_actions(num_envs)
        self._everyone = np.ones(num_envs, np.bool_)
        self._started, self._vector_reward = False, vector_reward
        if vector_reward:
            self.reward_space, self.reward_dim = _reward_space(self.batch), len(self.batch.objectives)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._dealer.seed(seed)
            super().reset(seed=int(np.ravel(seed)[0]))
        chosen = (options or {}).get("reset_mask", self._everyone)
        self._dealer.deal(np.flatnonzero(chosen))
        self._started = True
        return self._observe({})

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        batch = self.batch
        (waiting,) = (~batch.live).nonzero()
        if not self._started or (len(waiting) and self._mode != AutoresetMode.NEXT_STEP):
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if type(self.spaces) is GymSpaces:
            actions = [self.spaces.action_from_gymnasium(action) for action in actions]
        self._actions[:] = np.asarray(actions).reshape(self._actions.shape)
        stepped = batch.live.copy()
        batch.step(self._actions)
        rewards = (
            (batch.reward_parts() * stepped[:, None]).astype(np.float32) if self._vector_reward else batch.reward.copy()
        )
        info = {"elapsed": batch.elapsed * stepped, "illegal_action": batch.status["illegal"].copy()}
        info |= {"_elapsed": stepped, "_illegal_action": stepped.copy()}
        (ended,) = (batch.terminated | batch.truncated).nonzero()
        if len(ended) and self._mode == AutoresetMode.SAME_STEP:
            last = np.full(self.num_envs, None, object)
            for row in ended:
                last[row] = self.spaces.to_gymnasium(batch.observation.take(row))
            valid = stepped & ~batch.live
            info |= {"final_obs": last, "_final_obs": valid, "final_info": self._metrics(ended), "_final_info": valid}
        elif len(ended):
            info |= self._metrics(ended)
        if len(restarting := ended if self._mode == AutoresetMode.SAME_STEP else waiting):
            self._dealer.deal(restarting)
        observation, info = self._observe(info)
        return observation, rewards, batch.terminated.copy(), batch.truncated.copy(), info

    def render(self) -> Any:
        return tuple(map(self._dealer.render, range(self.num_envs))) if self.render_mode else None

    def action_masks(self) -> Array:
        return self.batch.observation.mask.copy()

    def _metrics(self, rows: Array) -> dict[str, Array]:
        """In Gymnasium's form: an array for each name, and `_name` to say which rows have a value."""
        info: dict[str, Array] = {}
        for name, values in self.batch.measure_rows(rows).items():
            if (known := values == values).any():
                info[name], info[f"_{name}"] = np.zeros(self.num_envs), np.zeros(self.num_envs, np.bool_)
                info[name][rows[known]], info[f"_{name}"][rows] = values[known], known
        return info

    def _observe(self, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        if self.spaces.masked:
            info["action_mask"] = self.batch.observation.mask.view(np.int8).copy()
            info["_action_mask"] = self._everyone.copy()
        return self.spaces.to_gymnasium(self.batch.observation), info


def make(scenario: str | Path, **settings: Any) -> Env:
    """A `gymnasium.Env`. Keywords are the scenario's settings, and `split`: train, validation or test."""
    env = Env(scenario, **settings)
    env.spec = gymnasium.envs.registration.EnvSpec(
        "rlapps/scenario-v0", "rlapps.envs:Env", kwargs={"scenario": str(scenario), **settings}
    )
    return env


def make_vec(scenario: str | Path, num_envs: int, **settings: Any) -> VectorEnv:
    """A `gymnasium.vector.VectorEnv`. It takes the keywords of `make`, and `autoreset_mode`."""
    return VectorEnv(scenario, num_envs, **settings)
