"""Records every random draw of an episode: its stream, its place in the code, and how far it moved the stream.

This runs in a process where Numba is switched off, so that a kernel's draws can be seen too.
"""

import contextlib
import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple
from unittest import mock

import gymnasium
import numpy as np

from ..policies.choice import choose
from ..scenario import Scenario, ScenarioSpec
from ..simulators import randomness
from ..simulators.batch import Batch
from ..simulators.randomness import Episodes
from .trace import random_play, trace

STEPS, SECONDS = 300, 0.5  # the most of each play; a kernel can be very slow with Numba off
Draws = dict[Any, dict[int, tuple[str, bytes]]]  # stream -> index -> (place in the code, the stream's state after it)


class Audit(NamedTuple):
    global_generator: str  # the one that was used, if any
    parted: list[str]  # the places whose draws differ between two policies


def audit(job: tuple[str, ScenarioSpec], on_progress: Callable[[float], None]) -> Audit:
    np.seterr(over="ignore")  # hashing overflows on purpose
    scenario, episode = Scenario.build(*job), Episodes.of("train", [0])
    scenario.batch(1, episode)  # so that imports and one-off set-up are not counted
    before = _global_states()
    plays = [_play(scenario, episode, variant) for variant in (None, 1, 2, *scenario.default_rules[1:][-1:])]
    used = next((name for name, state in _global_states().items() if state != before[name]), "")
    for other in plays[1:]:
        for stream in plays[0].keys() & other.keys():
            first, second = plays[0][stream], other[stream]
            for index in sorted(first.keys() & second.keys()):
                if first[index] != second[index]:
                    return Audit(used, sorted({first[index][0].partition("#")[0], second[index][0].partition("#")[0]}))
    return Audit(used, [])


def _global_states() -> dict[str, str]:
    state: Any = np.random.get_state()
    return {"random": str(random.getstate()), "numpy.random": str((state[1].tolist(), state[2:]))}


def _play(scenario: Scenario, episode: Episodes, variant: int | str | None) -> Draws:
    """Under random actions, other random actions (a number), or a rule (its name)."""
    with _recording() as draws:
        batch = scenario.batch(1, episode)
        policy = random_play(batch)
        if isinstance(variant, str):
            policy = choose(variant, scenario, Path.cwd()).policy(scenario)
            policy.attach(scenario, batch, episode)
        elif variant:
            begin = policy.begin
            policy.begin = lambda keys: begin(keys + np.uint64(variant))  # type: ignore[method-assign]
        deadline = time.process_time() + SECONDS

        def stop_late(batch: Batch, row: int) -> None:
            batch.live[row] &= time.process_time() < deadline

        trace(batch, episode, STEPS, policy, stop_late)
    return draws


def _place(frame: FrameType | None) -> str:
    while frame and frame.f_code.co_filename in (__file__, randomness.__file__):
        frame = frame.f_back
    if frame is None or (caller := frame.f_back) is None:
        return ""
    # The caller counts too, or one helper that draws for everybody would hide who asked.
    return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}#{frame.f_lasti}, {caller.f_lineno}"


@contextlib.contextmanager
def _recording() -> Iterator[Draws]:
    draws: Draws = defaultdict(dict)

    class Recorder(np.random.Generator):
        def __init__(self, bits: Any) -> None:
            super().__init__(bits)
            self._draws = draws[str(bits.state)] = {}

        def __getattribute__(self, name: str) -> Any:
            method = super().__getattribute__(name)
            if name.startswith("_") or name in ("bit_generator", "spawn"):
                return method

            def draw(*args: Any, **keywords: Any) -> Any:
                value = method(*args, **keywords)
                # An env may scale a draw by its state; what matters is that it used up as much of the stream.
                self._draws[len(self._draws)] = _place(sys._getframe(1)), str(self.bit_generator.state).encode()
                return value

            return draw

    def watch_uniform(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code is randomness.uniform.__code__ and frame.f_locals["source"] < 2**32:
            draws[int(frame.f_locals["key"]), int(frame.f_locals["source"])][int(frame.f_locals["index"])] = (
                _place(frame),
                b"",
            )

    default_rng, np_random = np.random.default_rng, gymnasium.utils.seeding.np_random

    def recorded_default(seed: Any = None) -> Any:
        return seed if isinstance(seed, Recorder) else Recorder(default_rng(seed).bit_generator)

    def recorded_gymnasium(seed: Any = None) -> Any:
        generator, used = np_random(seed)
        return Recorder(generator.bit_generator), used

    with (
        mock.patch("numpy.random.default_rng", recorded_default),
        mock.patch("gymnasium.utils.seeding.np_random", recorded_gymnasium),
    ):
        sys.setprofile(watch_uniform)
        try:
            yield draws
        finally:
            sys.setprofile(None)
