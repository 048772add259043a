"""One training, as a learner sees it: fresh episodes and a budget. It validates, keeps the best and checkpoints."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
import safetensors.numpy

from ..errors import JobError
from ..evaluation import play
from ..files import write_atomically
from ..logs.log import Log
from ..logs.recording import Recorder
from ..scenario import Scenario
from ..simulators.batch import Batch
from ..simulators.randomness import Episodes, root_key
from ..simulators.spaces import Array, Observation
from .mixed import Mixed
from .policy import Policy, TrainedPolicy
from .rules import RulePolicy, random
from .saved import pack_arrays

if TYPE_CHECKING:
    from ..logs.preferences import Preferences

VALIDATIONS = 10
CHECKPOINT_SECONDS = 10.0


class Stateful(Protocol):
    def arrays(self) -> dict[str, Array]: ...

    def load(self, arrays: Mapping[str, Array]) -> None: ...


class Sample(NamedTuple):
    """What a short random play of training episodes shows, for scaling inputs and sizing batches."""

    observation: Observation
    reward_size: float  # the root mean square of those that are not 0
    step_time: float
    episode_steps: float


class Training:
    MOST_RECORDED = 1000  # episodes in a series

    def __init__(
        self,
        scenario: Scenario,
        steps: int,
        seed: int = 0,
        run: int = 0,
        device: str = "cpu",
        checkpoint: Path | None = None,
        on_progress: Callable[[float], None] = lambda fraction: None,
        keep_last: bool = False,
        goal: float | None = None,
        prior: Policy | None = None,
        log_file: Path | None = None,
    ) -> None:
        self.prior, self.log_file = prior, log_file  # what the learner's settings of those names stand for
        self.spaces, self.model, self.steps, self.device = scenario.spaces, scenario.model, steps, device
        self.discounts_objective = scenario.domain.discount_rate is not None
        self.series: dict[str, list[float]] = {}
        self._keep_last, self._goal, self._finished = keep_last, goal, False
        self._interval = math.ceil(steps / (VALIDATIONS if goal is None else 4 * VALIDATIONS))
        self.done = 0
        self._sample: Sample | None = None
        self.curve: list[dict[str, float]] = []
        self.best: dict[str, Array] = {}
        self.best_score = math.nan
        self.scenario, self._seed, self._run = scenario, seed, run
        self._checkpoint, self._on_progress = checkpoint, on_progress
        self._episodes_used, self._dealing = 0, threading.Lock()
        self._validate_at = self._interval
        self._started, self._save_at = time.process_time(), time.monotonic() + CHECKPOINT_SECONDS

    @property
    def running(self) -> bool:
        return self.done < self.steps and not self._finished

    @property
    def remaining(self) -> float:
        """The share of the budget that is left, for schedules."""
        return max(0.0, 1 - self.done / self.steps)

    @property
    def cpu_seconds(self) -> float:
        return time.process_time() - self._started

    @property
    def discount_rate(self) -> float:
        """For each unit of simulated time. Where the scenario sets none, an average step is discounted by 1%."""
        rate = self.scenario.discount_rate
        return -math.log(0.99) / (1 if self.model else self.sample.step_time) if rate is None else rate

    def rng(self) -> np.random.Generator:
        """A generator for the coming update. It depends on the steps done alone, so a resumed training repeats."""
        return np.random.default_rng([root_key(self._seed, "train", self._run), np.uint64(self.done + 1)])

    def batch(self, size: int) -> Batch:
        return self.scenario.batch(size, Episodes.of("train", [0]))

    def episodes(self, count: int) -> Episodes:
        """Training episodes that this training has not met yet."""
        with self._dealing:  # for learners with threads
            first, self._episodes_used = self._episodes_used, self._episodes_used + count
        return Episodes.of("train", np.arange(first, first + count), self._seed, self._run)

    def play(self, policy: Policy | None, steps: int, explore: float = 0) -> Log:
        """Whole fresh episodes, of about this many steps in all. No policy means random actions."""
        logs: list[Log] = []
        while (played := sum(map(len, logs))) < steps:
            length = played / sum(len(log.lengths) for log in logs) if logs else 4 * self.sample.episode_steps
            logs.append(self.play_episodes(policy, math.ceil((steps - played) / length), explore))
        return Log.join(logs)

    def play_episodes(self, policy: Policy | None, count: int, explore: float = 0) -> Log:
        chance, recorder = RulePolicy(random, self.spaces, {}), Recorder()
        player = chance if policy is None else Mixed(policy, chance, explore) if explore else policy
        play(self.scenario, player, self.episodes(count), recorder=recorder)
        return replace(recorder.log(), discount_rate=self.discount_rate)

    def demonstrations(self, steps: int, explore: float = 0) -> Log:
        """The log that the learner's settings name, or else one that its prior plays."""
        if not self.log_file:
            return self.play(self.prior, steps, explore)
        from ..logs.reading import read_log  # most trainings read no table

        return replace(read_log(self.log_file, self.spaces), discount_rate=self.discount_rate).sample(steps, self.rng())

    def preferences(self) -> Preferences:
        """Those of the file that the learner's settings name."""
        from ..logs.preferences import read_preferences

        assert self.log_file
        return read_preferences(self.log_file, self.scenario)

    @property
    def sample(self) -> Sample:
        if self._sample is None:  # not a cached_property, whose lock would stall trainings that take turns in threads
            self._sample = self._play_sample()
        return self._sample

    def _play_sample(self) -> Sample:
        rows = np.arange(8)
        episodes = Episodes.of("train", rows + 2**40, self._seed, self._run)
        batch, policy = self.batch(len(rows)), RulePolicy(random, self.spaces, {})
        batch.reset(rows, episodes)
        policy.begin(episodes.keys)
        actions, elapsed = self.spaces.blank_actions(len(rows)), 0.0
        seen: list[Observation] = []
        rewards: list[float] = []
        most = min(2000, max(16, 2**23 // sum(part.size for part in batch.observation)))
        while len(rows) and len(seen) < most:
            seen.append(batch.observation.take(rows))
            actions[rows] = policy.act(seen[-1], rows)
            batch.step(actions)
            rewards += [reward for reward in batch.reward[rows].tolist() if reward]
            elapsed += batch.elapsed[rows].sum()
            rows = np.flatnonzero(batch.live)
        observation = Observation(*(np.concatenate(part) for part in zip(*seen, strict=True)))
        steps = len(observation.mask)
        return Sample(
            observation,
            math.hypot(*rewards) / math.sqrt(len(rewards)) if rewards else 1.0,
            elapsed / steps or 1.0,
            steps / max(batch.size - len(rows), 1),
        )

    def begin(self, policy: TrainedPolicy, state: Mapping[str, Stateful] | None = None) -> None:
        """Names the policy to validate. With `state`, all else that the loop carries, the training can be resumed."""
        self.policy = policy
        self._parts: dict[str, Stateful] = {} if state is None else {"policy": policy, **state}
        if self._parts and self._checkpoint and self._checkpoint.exists():
            self._resume(self._checkpoint)

    def advance(self, steps: int, loss: float = 0.0) -> None:
        """Reports an update that used `steps` steps."""
        self.done += steps
        if not math.isfinite(loss):
            raise JobError(f"Training diverged: the loss is {loss} after {self.done:,} steps.")
        if self.done >= min(self._validate_at, self.steps):
            self._validate()
        self._on_progress(1 - self.remaining)
        if self._parts and self._checkpoint and self.running and time.monotonic() >= self._save_at:
            self._save(self._checkpoint)

    def finish(self, steps: int = 0) -> None:
        """Reports a last update, and ends the training before its budget does."""
        self.done += steps
        self._validate()
        self._finished = True

    def record(self, name: str, values: Iterable[float]) -> None:
        """Adds a number for each training episode that has ended. The report draws their mean over seeds."""
        kept = self.series.setdefault(name, [])
        kept += [float(value) for value in islice(values, self.MOST_RECORDED - len(kept))]

    def _validate(self) -> None:
        arrays = self.policy.arrays()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise JobError(f"Training diverged: a weight is not finite after {self.done:,} steps.")
        episodes = Episodes.of("validation", range(self.scenario.spec.validation_episodes), self._seed)
        rows, metric = play(self.scenario, self.policy, episodes).rows, self.scenario.primary
        score = float(np.nanmean(rows[metric.name]))
        self.curve.append({"steps": self.done, "score": score, "cpu_seconds": self.cpu_seconds})
        if self._goal is not None and not np.ptp(rows[metric.name]) and metric.sign * score >= metric.sign * self._goal:
            self._finished = True  # the score is at its ceiling
        if self._keep_last or not metric.sign * score < metric.sign * self.best_score:
            self.best, self.best_score = arrays, score
        # Validation takes no more steps than training.
        self._validate_at = self.done + max(self._interval, int(rows["steps"].sum()))

    def _save(self, path: Path) -> None:
        started = time.monotonic()
        groups = {name: part.arrays() for name, part in self._parts.items()} | {"best": self.best}
        arrays = {f"{group}/{name}": array for group, named in groups.items() for name, array in named.items()}
        counters = [self.done, self._episodes_used, self._validate_at, self.best_score, self.curve, self.series]
        counters.append(self.cpu_seconds)
        arrays["counters"] = np.frombuffer(json.dumps(counters).encode(), np.uint8)
        write_atomically(path, pack_arrays(arrays))
        # The longer it took, the longer until the next: a large replay memory is saved less often.
        self._save_at = time.monotonic() + CHECKPOINT_SECONDS * (1 + time.monotonic() - started)

    def _resume(self, path: Path) -> None:
        arrays = safetensors.numpy.load(path.read_bytes())

        def group(name: str) -> dict[str, Array]:
            return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{name}/")}

        counters = json.loads(arrays["counters"].tobytes())
        self.done, self._episodes_used, self._validate_at, self.best_score, self.curve, self.series, spent = counters
        self._started -= spent
        self.best = group("best")
        for name, part in self._parts.items():
            part.load(group(name))
