"""Any Gymnasium env's spaces, as ours: observations are flattened, and discrete actions are numbered from 0."""

import math
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces as gym

from ..errors import InputError
from .spaces import Array, Observation, Spaces

MAX_CHOICES = 65_536


class GymSpaces(Spaces):
    """Keeps the env's own spaces as plain data, so that a saved policy takes raw observations with no env at hand."""

    observes: dict[str, Any]
    acts: dict[str, Any]

    @classmethod
    def of(cls, env: gymnasium.Env[Any, Any], masked: bool) -> GymSpaces:
        action, observes = env.action_space, _describe(env.observation_space)
        acts, names = _describe(action), tuple(getattr(env.unwrapped, "observation_names", ()))
        levels = tuple(digits[0].tolist()) if (digits := _digits(env.observation_space)) else ()
        if names and len(names) != (len(levels) or gym.flatdim(env.observation_space)):
            raise InputError(f"observation_names has {len(names)} names, which does not fit {env.observation_space}.")
        if isinstance(action, gym.Box):
            low, high = tuple(action.low.ravel().tolist()), tuple(action.high.ravel().tolist())
            return cls(context=names, levels=levels, low=low, high=high, observes=observes, acts=acts)
        if not (digits := _digits(action)) or (choices := math.prod(digits[0].tolist())) > MAX_CHOICES:
            raise InputError(f"The actions must be a Box, or at most {MAX_CHOICES:,} discrete choices, not {action}.")
        return cls(context=names, levels=levels, choices=choices, masked=masked, observes=observes, acts=acts)

    @cached_property
    def _observed(self) -> gymnasium.Space[Any]:
        return _rebuild(self.observes)

    @cached_property
    def _starts(self) -> Array:
        return (_digits(self._observed) or (np.zeros(0),) * 2)[1]

    @cached_property
    def _action_digits(self) -> Any:
        return _digits(self.action_space())

    @property
    def width(self) -> int:
        return len(self.levels) or gym.flatdim(self._observed)

    @property
    def image(self) -> tuple[int, ...]:
        shape = tuple(self.observes.get("shape", ()))
        return (
            shape if self.observes.get("dtype") == "uint8" and len(shape) in (2, 3) and sorted(shape)[-2] >= 16 else ()
        )

    @property
    def table(self) -> tuple[int, ...]:
        shape = tuple(self.observes.get("shape", ()))
        return shape if len(shape) == 2 and not (self.image or self.levels) else ()

    def differences(self, other: Spaces) -> str:
        if isinstance(other, GymSpaces) and _outline(self.observes) != _outline(other.observes):
            return f"it observes {_outline(self.observes)}, not {_outline(other.observes)}"
        return super().differences(other)

    def observation_space(self) -> gymnasium.Space[Any]:
        return _rebuild(self.observes)

    def action_space(self) -> gymnasium.Space[Any]:
        if self.choices:
            return _rebuild(self.acts)
        low, high = (
            np.reshape(limit, self.acts["shape"]).astype(self.acts["dtype"]) for limit in (self.low, self.high)
        )
        return gym.Box(low, high, dtype=self.acts["dtype"])

    def flatten(self, raw: Any) -> Any:
        if self.levels:
            return np.ravel(raw) - self._starts
        return raw if self.observes["kind"] == "Box" else gym.flatten(self._observed, raw)

    def _unflatten(self, context: Array) -> Any:
        if self.levels:
            return _from_digits(self.observes, context.astype(np.int64) + self._starts)
        return gym.unflatten(self._observed, context.copy())

    def to_gymnasium(self, observation: Observation) -> Any:
        if observation.context.ndim == 1:
            return self._unflatten(observation.context)
        rows = [self._unflatten(row) for row in observation.context]
        out: Any = gymnasium.vector.utils.create_empty_array(self._observed, len(rows))
        return gymnasium.vector.utils.concatenate(self._observed, rows, out)

    def from_gymnasium(self, raw: Any) -> Observation:
        seen = self.allocate(1)
        try:
            seen.context[0] = np.reshape(self.flatten(raw), self.width)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"Expected one observation from {self._observed}: {error}") from None
        if self.masked and isinstance(raw, dict) and "action_mask" in raw:
            seen.mask[0] = raw["action_mask"]
        return seen

    def action_to_gymnasium(self, action: Any) -> Any:
        if not self.choices:
            return action.reshape(self.acts["shape"]).astype(self.acts["dtype"])
        if self.acts["kind"] == "Discrete":
            return int(action) + self.acts["start"]
        sizes, starts = self._action_digits
        return _from_digits(self.acts, np.unravel_index(action, sizes) + starts)

    def action_from_gymnasium(self, action: Any) -> Any:
        if not self.choices:
            return np.ravel(action)
        sizes, starts = self._action_digits
        digits = np.ravel(action).astype(np.int64) - starts
        return np.ravel_multi_index(tuple(digits), sizes) if ((digits >= 0) & (digits < sizes)).all() else -1


def _digits(space: Any) -> tuple[Array, Array] | None:
    """The number of values, and the first, of each part of a finite space; None for any other space."""
    match space:
        case gym.MultiBinary():
            return np.full(math.prod(space.shape), 2), np.zeros(math.prod(space.shape), np.int64)
        case gym.Discrete() | gym.MultiDiscrete():
            return np.ravel(space.n if isinstance(space, gym.Discrete) else space.nvec), np.ravel(space.start)
        case gym.Tuple() if all(isinstance(part, gym.Discrete) for part in space):
            return np.array([part.n for part in space]), np.array([part.start for part in space])
    return None


def _from_digits(data: dict[str, Any], digits: Array) -> Any:
    if data["kind"] in ("Discrete", "Tuple"):
        return int(digits[0]) if data["kind"] == "Discrete" else tuple(digits.tolist())
    return digits.reshape(data["shape"]).astype(np.int8 if data["kind"] == "MultiBinary" else np.int64)


def _describe(space: gymnasium.Space[Any]) -> dict[str, Any]:
    match space:
        case gym.Box():
            return {"kind": "Box", "shape": list(space.shape), "dtype": str(space.dtype)}
        case gym.Discrete():
            return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
        case gym.MultiDiscrete():
            return {
                "kind": "MultiDiscrete",
                "nvec": space.nvec.tolist(),
                "start": space.start.tolist(),
                "shape": list(space.shape),
            }
        case gym.MultiBinary():
            return {"kind": "MultiBinary", "shape": list(space.shape)}
        case gym.Tuple():
            return {"kind": "Tuple", "parts": [_describe(part) for part in space]}
        case gym.Dict():
            return {"kind": "Dict", "keys": list(space), "parts": [_describe(part) for part in space.values()]}
    raise InputError(f"The space {space} has no fixed size. Pad it into a Box, with a mask.")


def _rebuild(data: dict[str, Any]) -> gymnasium.Space[Any]:
    parts = [_rebuild(part) for part in data.get("parts", ())]
    match data["kind"]:
        case "Box":
            kind: Any = np.dtype(data["dtype"])
            if kind.kind in "iu":
                return gym.Box(np.iinfo(kind).min, np.iinfo(kind).max, data["shape"], kind)
            return gym.Box(-np.inf, np.inf, data["shape"], kind if kind.kind == "f" else np.float32)
        case "Discrete":
            return gym.Discrete(data["n"], start=data["start"])
        case "MultiDiscrete":
            return gym.MultiDiscrete(data["nvec"], start=data["start"])
        case "MultiBinary":
            return gym.MultiBinary(data["shape"][0] if len(data["shape"]) == 1 else data["shape"])
        case "Tuple":
            return gym.Tuple(parts)
    return gym.Dict(list(zip(data["keys"], parts, strict=True)))


def _outline(data: dict[str, Any]) -> str:
    """What decides the flat layout: kinds, sizes and keys, but not number types."""
    sizes = [str(data[key]) for key in ("keys", "n", "nvec", "shape") if key in data]
    return f"{data['kind']}({', '.join(sizes + [_outline(part) for part in data.get('parts', ())])})"
