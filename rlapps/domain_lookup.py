"""Finds a domain: an installed plugin, a user's one file, or any Gymnasium id."""

import inspect
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
from pydantic import ConfigDict, model_validator

from . import plugins
from .domain import Domain
from .errors import InputError
from .inputs.code import load_module
from .settings import Settings, literal
from .simulators.gym_env import GymSimulator
from .simulators.kernel import Kernel
from .simulators.simpy_model import SimPyModel


class GymKeywords(Settings):
    """Passed to `gymnasium.make`, which checks them."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="before")
    @classmethod
    def _read_text(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {key: literal(value) if isinstance(value, str) else value for key, value in values.items()}


def find_domain(name: str) -> Domain:
    if name.startswith("gym:"):
        return Domain(GymSimulator(partial(_make, name.removeprefix("gym:"))), GymKeywords)
    if name.endswith(".py"):
        return _domain_of_file(Path(name))
    domain = plugins.load("domains", name)
    if not isinstance(domain, Domain):
        raise InputError(f"The plugin {name!r} is broken: its entry point is not an rlapps.Domain.")
    return domain


def _make(env_id: str, /, **keywords: Any) -> gymnasium.Env[Any, Any]:
    try:
        if env_id.startswith("ALE/"):
            return _atari(env_id, keywords)
        return gymnasium.make(env_id, disable_env_checker=True, **keywords)
    except (gymnasium.error.Error, ImportError, TypeError) as error:
        raise InputError(f"gym:{env_id}: {error}") from None


def _atari(env_id: str, keywords: dict[str, Any]) -> gymnasium.Env[Any, Any]:
    """The usual preprocessing: no-ops at the start, a grey 84 x 84 picture every 4 frames, and a stack of 4."""
    env = gymnasium.make(f"ale_py:{env_id}", disable_env_checker=True, **{"frameskip": 1} | keywords)
    return gymnasium.wrappers.FrameStackObservation(gymnasium.wrappers.AtariPreprocessing(env), 4)


def _domain_of_file(path: Path) -> Domain:
    module = load_module(path)
    found = [value for value in vars(module).values() if isinstance(value, Domain)]
    if not found:
        own = [
            value for value in vars(module).values() if inspect.isclass(value) and value.__module__ == module.__name__
        ]
        simulators = [value for value in own if issubclass(value, SimPyModel | Kernel | gymnasium.Env)]
        found = [Domain(one) for one in simulators if not any(one in other.__mro__[1:] for other in simulators)]
    if len(found) != 1:
        raise InputError(
            f"{path} must hold one rlapps.Domain, or else one subclass of rlapps.SimPyModel, rlapps.Kernel or "
            f"gymnasium.Env. It holds {len(found)}."
        )
    return found[0]
