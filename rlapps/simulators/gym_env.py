"""Plain Gymnasium envs as a batch."""

import contextlib
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from ..errors import InputError, JobError
from .batch import Batch
from .finite import FiniteKernel, FiniteModel
from .gym_spaces import GymSpaces
from .randomness import Episodes
from .spaces import Array, Spaces

STEP_LIMIT = 10_000  # for an env with no time limit: a greedy policy may go round in circles for ever
Env = gymnasium.Env[Any, Any]


class GymSimulator:
    def __init__(self, make: Callable[..., Env]) -> None:
        """`make` takes the settings as keywords."""
        self._make = make
        self._models: dict[str, tuple[Spaces, FiniteModel | None]] = {}

    def rendering(self, settings: Any) -> GymSimulator:
        """The same env with `render_mode="rgb_array"`, if it has that mode and what it draws with is installed."""

        def make(**keywords: Any) -> Env:
            return self._make(**keywords | {"render_mode": "rgb_array"})

        try:
            with contextlib.closing(make(**dict(settings))) as env:
                env.reset(seed=0)
                picture: Any = env.render()
            return GymSimulator(make) if np.ndim(picture) == 3 else self
        except TypeError, InputError, NotImplementedError, gymnasium.error.Error:
            return self

    def batch(self, settings: Any, size: int, episodes: Episodes) -> Batch:
        """A toy-text env trains in its compiled model, which is far faster, and is tested as it is."""
        make, key = partial(self._make, **dict(settings)), repr(settings)
        if key not in self._models:
            probe = GymBatch(make, 1)
            self._models[key] = probe.spaces, _toy_text_model(probe)
        spaces, model = self._models[key]
        return FiniteKernel(spaces, size, model) if model and episodes.split != "test" else GymBatch(make, size)


def _toy_text_model(batch: GymBatch) -> FiniteModel | None:
    """Only where the table `P` is the whole truth: no subclass, no extra wrapper and no fickle passenger."""
    env: Any = batch.envs[0].unwrapped
    plain = type(env).__module__.startswith("gymnasium.envs.toy_text") and hasattr(env, "P")
    if not plain or getattr(env, "fickle_passenger", False) or getattr(batch.envs[0].spec, "additional_wrappers", ()):
        return None
    table = env.P
    if batch.spaces.masked:
        table = {
            state: {a: table[state][a] for a in np.flatnonzero(env.action_mask(state)).tolist()} for state in table
        }
    return FiniteModel.from_table(table, env.initial_state_distrib, batch.step_limit)


class GymBatch(Batch):
    """Masks come from `info["action_mask"]`, the observation's `action_mask` or `action_masks()`; the time that a step
    took from `info["elapsed"]`; a refusal from `info["illegal_action"]`; and metrics from the last `info`."""

    def __init__(self, make: Callable[[], Env], size: int) -> None:
        self._make, env = make, make()
        self.envs = {0: env}
        weakref.finalize(self, _close, self.envs)
        raw, info = env.reset(seed=0)
        spaces = getattr(env.unwrapped, "spaces", None)
        self._flatten: Callable[[Any], Any] | None = None
        if isinstance(spaces, Spaces) and spaces.observation_space() == env.observation_space:
            default_limit = np.iinfo(np.int64).max  # one of ours, which ends by itself
        else:
            spaces, default_limit = GymSpaces.of(env, masked=_mask(env, raw, info) is not None), STEP_LIMIT
            self._flatten = spaces.flatten
        super().__init__(spaces, size)
        stated = getattr(env.spec, "max_episode_steps", None) or getattr(env.unwrapped, "max_episode_steps", None)
        self.step_limit = stated or default_limit
        self.raw: dict[int, Any] = {}
        self.infos: dict[int, Mapping[str, Any]] = {}

    def start(self, rows: Array, episodes: Episodes) -> None:
        for row, key in zip(rows.tolist(), episodes.keys.tolist(), strict=True):
            if row not in self.envs:
                self.envs[row] = self._make()
            self.raw[row], self.infos[row] = self.envs[row].reset(seed=key >> 32)  # many take seeds of 32 bits only
        self._observe(rows)

    def advance(self, actions: Array) -> None:
        (rows,) = self.live.nonzero()
        outcomes, convert = [], self.spaces.action_to_gymnasium
        for row in rows.tolist():
            self.raw[row], reward, terminated, truncated, info = self.envs[row].step(convert(actions[row]))
            self.infos[row] = info
            outcomes.append((float(reward), info.get("elapsed", 1.0), terminated, truncated))
            if info.get("illegal_action"):
                self.status["illegal"][row] = True
        if outcomes:
            self.reward[rows], self.elapsed[rows], self.terminated[rows], self.truncated[rows] = zip(
                *outcomes, strict=True
            )
            self.truncated |= self.live & (self.status["steps"] >= self.step_limit)
            self._observe(rows)

    def measure(self, row: int) -> Mapping[str, float]:
        numbers = (bool, int, float, np.number, np.bool_)
        reported = {name: value for name, value in self.infos[row].items() if name not in ("elapsed", "illegal_action")}
        return {name: float(value) for name, value in reported.items() if isinstance(value, numbers)}

    def _observe(self, rows: Array) -> None:
        spaces, seen, listed = self.spaces, self.observation, rows.tolist()
        try:
            if self._flatten:
                flat = np.array([self._flatten(self.raw[row]) for row in listed], np.float32)
                seen.context[rows] = flat.reshape(len(rows), seen.context.shape[1])
            for row in listed if spaces.masked or not self._flatten else ():
                if not self._flatten:
                    seen.context[row], seen.candidates[row], _ = spaces.from_gymnasium(self.raw[row])
                if spaces.masked:
                    mask = _mask(self.envs[row], self.raw[row], self.infos[row])
                    seen.mask[row] = True if mask is None else _joint_mask(np.ravel(mask), self.envs[row].action_space)
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise JobError(f"An observation or mask is outside its space {self.where(listed[0])}: {error}.") from None


def _close(envs: Mapping[int, Env]) -> None:
    for env in envs.values():
        env.close()


def _mask(env: Env, raw: Any, info: Mapping[str, Any]) -> Any:
    for source in (info, raw):
        if isinstance(source, Mapping) and "action_mask" in source:
            return source["action_mask"]
    return env.get_wrapper_attr("action_masks")() if env.has_wrapper_attr("action_masks") else None


def _joint_mask(mask: Array, space: Any) -> Array:
    """An action of several parts has their masks end to end, as in sb3-contrib; a combination needs all its parts."""
    if isinstance(space, gymnasium.spaces.Discrete):
        return mask.reshape(int(space.n))
    sizes = np.ravel(getattr(space, "nvec", np.full(space.shape, 2)))
    return np.logical_and.reduce(np.meshgrid(*np.split(mask, sizes.cumsum()[:-1]), indexing="ij")).ravel()
