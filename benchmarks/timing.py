"""What the benchmarks share: one core, CPU time, and turns taken in the same run."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

PEERS = Path(__file__).parent / ".peers"


def use_one_thread() -> None:
    """Call this before NumPy or torch is imported."""
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))


def peer_python(requirement: str) -> Path:
    """The Python of a throwaway environment that holds this peer alone."""
    folder = PEERS / requirement.partition("=")[0]
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/python", "-m", "pip", "install", "--quiet", requirement], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def peer_rate(requirement: str | None, setup: str) -> float:
    """Steps a CPU second of a peer whose own pins no longer install. `setup` defines its `step()`."""
    folder = PEERS / (requirement or "").partition("=")[0]
    if requirement and not folder.exists():
        options = ["--quiet", "--no-deps", "--ignore-requires-python", "--target", folder]
        subprocess.run([sys.executable, "-m", "pip", "install", *options, requirement], check=True)
    code = f"""
import runpy, sys, time, types, unittest.mock, numpy as np
sys.path.insert(0, FOLDER := {str(folder)!r})
{setup}
step()
steps, started = 0, time.process_time()
while time.process_time() - started < 1:
    step()
    steps += 1
print(steps / (time.process_time() - started))
"""
    return float(subprocess.check_output([sys.executable, "-W", "ignore", "-c", code]).split()[-1])


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def take_turns(contestants: Mapping[str, Callable[[], float]], rounds: int = 5) -> dict[str, float]:
    """Each one's median figure. Turns alternate, so that a slow spell of the machine hits all alike."""
    figures = [{name: measure() for name, measure in contestants.items()} for _ in range(rounds)]
    return {name: median(turn[name] for turn in figures) for name in contestants}


def env_rate(scenario: str, size: int | None, seconds: float = 1, /, **settings: object) -> float:
    """Steps a CPU second of a vector env, or of a single one, under random legal actions. Choosing is not timed."""
    import numpy as np

    import rlapps

    env = rlapps.make_vec(scenario, size, **settings) if size else rlapps.make(scenario, **settings)
    (_, info), rng, spent, steps = env.reset(seed=0), np.random.default_rng(0), 0.0, 0
    env.action_space.seed(0)
    env.step(env.action_space.sample())  # which may load compiled code
    _, info = env.reset()
    while spent < seconds:
        mask = info.get("action_mask") if env.spaces.acting == "discrete" else None
        action = env.action_space.sample() if mask is None else (rng.random(mask.shape, np.float32) + mask).argmax(-1)
        started = time.process_time()
        _, _, terminated, truncated, info = env.step(action)
        if not size and (terminated or truncated):
            _, info = env.reset()
        spent += time.process_time() - started
        steps += info["_elapsed"].sum() if size else 1  # a row that only resets takes no step
    return steps / spent
