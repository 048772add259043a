"""Plays episodes step by step and writes down all that happens, so that two plays can be compared."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..errors import JobError
from ..policies.policy import Policy
from ..policies.rules import RulePolicy, random
from ..simulators.batch import Batch
from ..simulators.randomness import Episodes
from ..simulators.spaces import Array

Watcher = Callable[[Batch, int], None]


@dataclass
class Trace:
    """One episode."""

    steps: list[str] = field(default_factory=list)  # a hash of each observation, with the outcome that led to it
    elapsed: float = 0.0
    ended: bool = False

    def first_difference(self, other: Trace) -> int | None:
        if self.steps == other.steps:
            return None
        return next(
            (n for n, (a, b) in enumerate(zip(self.steps, other.steps, strict=False)) if a != b), len(self.steps)
        )


def random_play(batch: Batch) -> Policy:
    return RulePolicy(random, batch.spaces, {})


def trace(
    batch: Batch, episodes: Episodes, most_steps: int, policy: Policy | None = None, watch: Watcher | None = None
) -> list[Trace]:
    """By default under random legal actions, which depend on the episode's key and nothing else."""
    policy = policy or random_play(batch)
    rows, actions = np.arange(len(episodes.keys)), batch.spaces.blank_actions(batch.size)
    traces = [Trace() for _ in rows]
    batch.reset(rows, episodes)
    policy.begin(episodes.keys)
    for step in range(most_steps + 1):
        for row in rows.tolist():
            _record(traces[row], batch, row, step)
            if watch:
                watch(batch, row)
        rows = rows[batch.live[rows]]
        if not len(rows) or step == most_steps:
            break
        actions[rows] = policy.act(batch.observation.take(rows), rows)
        batch.step(actions)
    return traces


def _record(record: Trace, batch: Batch, row: int, step: int) -> None:
    context, candidates, mask = batch.observation.take(row)
    parts: list[Array] = [context, candidates[mask], mask]
    if step:
        if batch.elapsed[row] < 0:
            raise JobError(f"Step {step} took a negative time, {batch.elapsed[row]}.")
        record.elapsed += batch.elapsed[row]
        record.ended = not batch.live[row]
        parts.append(np.array([batch.reward[row], batch.elapsed[row], record.ended]))
    if record.ended:
        parts.append(np.array(list(batch.measure(row).values()), np.float64))
    record.steps.append(hashlib.sha1(b"".join(part.tobytes() for part in parts)).hexdigest())
