"""All that a result depends on besides its settings: users' files, plugins' source and libraries' versions."""

import hashlib
import os
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import gymnasium

from .. import plugins
from ..errors import InputError
from ..inputs.code import dependencies
from ..policies.choice import Choice
from ..scenario import Scenario

LIBRARIES = ("rlapps", "gymnasium", "numba", "numpy", "simpy", "stable-baselines3", "sb3-contrib", "torch")
MAX_INPUT_MB = 1024


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def hardware() -> str:
    return f"{platform.system()} {platform.machine()}, {cores()} cores"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def scenario_inputs(scenario: Scenario) -> dict[Path, bytes]:
    paths = dependencies(Path(scenario.spec.domain)) if scenario.spec.domain.endswith(".py") else []
    for name, value in scenario.settings:
        if value and (name == "file" or isinstance(value, Path)) and (path := Path(value).absolute()).exists():
            paths += sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    return _contents(paths)


def policy_inputs(choice: Choice) -> dict[Path, bytes]:
    if not choice.path or choice.kind not in ("function", "learner"):
        return {}
    return _contents(dependencies(choice.path) if choice.kind == "function" else [choice.path])


def _contents(paths: list[Path]) -> dict[Path, bytes]:
    if sum(path.stat().st_size for path in paths) > MAX_INPUT_MB * 2**20:
        raise InputError(f"The input files ({paths[0]} and others) are larger than the limit of {MAX_INPUT_MB} MB.")
    return {path: path.read_bytes() for path in paths}


def domain_source(scenario: Scenario) -> str:
    """A hash of our source and of the installed package that the domain comes from."""
    name, modules = scenario.spec.domain, ["rlapps"]
    if name.startswith("gym:"):
        spec = gymnasium.registry.get(name.rpartition(":")[2])
        entry = spec and spec.entry_point
        modules += [entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", "gymnasium")]
        modules += name.split(":")[1:-1]
    elif not name.endswith(".py"):
        modules.append(plugins.installed("domains")[name].module)
    return digest(package_source(module).encode() for module in modules)


def package_source(module: str) -> str:
    top = module.partition(".")[0]
    spec = getattr(sys.modules.get(top), "__spec__", None) or (find_spec(top) if top not in ("", "__main__") else None)
    if not spec:
        return ""
    folders = [Path(folder) for folder in spec.submodule_search_locations or ()]
    files = [file for folder in folders for file in folder.rglob("*")] if folders else [Path(spec.origin or "")]
    files = sorted(file for file in files if file.is_file() and "__pycache__" not in file.parts and file.name[0] != ".")
    return digest(file.read_bytes() for file in files)


def digest(parts: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part).digest())
    return total.hexdigest()[:20]
