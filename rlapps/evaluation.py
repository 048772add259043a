"""Plays episodes with a policy and records one row for each. Tests, validation and tuning all use this."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .errors import JobError
from .logs.recording import Recorder
from .policies.policy import EpisodePolicy, Policy, Solution
from .scenario import Scenario
from .simulators.batch import Batch
from .simulators.randomness import Episodes
from .simulators.spaces import Array

# Fixed, because a network's rounding can depend on its batch, and results must not depend on the machine's cores.
BATCH = 128
MAX_EPISODE_STEPS = 10_000_000
SERIES_STEPS = 10_000
COUNTERS = {"episode": "episode", "return": "total", "steps": "steps", "illegal_actions": "illegal_actions"}


class Played(NamedTuple):
    rows: dict[str, Array]
    tables: dict[str, dict[str, Array]]  # the domain's own, each with an `episode` column
    series: dict[str, Array]  # the mean over episodes at each step
    words: list[str]  # what the domain has found in the policy itself


def play(
    scenario: Scenario,
    policy: Policy | EpisodePolicy,
    episodes: Episodes,
    keep_tables: bool = False,
    on_progress: Callable[[float], None] = lambda fraction: None,
    recorder: Recorder | None = None,
) -> Played:
    count = len(episodes.numbers)
    chunks: list[Mapping[str, Any]] = []
    tables: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    measured: Mapping[str, Array]
    parts: dict[str, Array] = {}
    series: dict[str, Array] = defaultdict(lambda: np.zeros((2, SERIES_STEPS)))  # sums and counts
    size = 1 if isinstance(policy, EpisodePolicy) else getattr(scenario.domain.simulator, "side_by_side", BATCH)
    recorded = getattr(scenario.domain.simulator, "recorded_episodes", count) if keep_tables else 0
    examine = scenario.domain.examine
    findings, words = examine(scenario.settings, policy) if examine else ({}, [])
    for first in range(0, count, size):
        chunk = episodes.take(slice(first, first + size))
        if isinstance(policy, EpisodePolicy):
            solution = policy.solve(scenario, chunk)
            values = {"episode": chunk.numbers[0], "steps": 1, "illegal_actions": 0, **solution.values}
            counters: dict[str, Any] = {column: [values[column]] for column in COUNTERS}
            measured, own_tables = {name: np.array([value]) for name, value in values.items()}, [solution.tables]
        else:
            batch = scenario.batch(len(chunk.numbers), chunk)
            policy.attach(scenario, batch, chunk)
            totals = finish(batch, policy, chunk, series if keep_tables else None, recorder=recorder)
            counters = {column: batch.status[name] for column, name in COUNTERS.items()}
            parts = {
                f"objective_{name}": total
                for name, total in zip(batch.objectives, totals.T, strict=True)
                if keep_tables
            }
            measured = {
                **batch.measure_rows(np.arange(batch.size)),
                **{name: np.full(batch.size, value) for name, value in findings.items()},
            }
            own_tables = [batch.tables(row) for row in range(min(batch.size, recorded - first))]
        chunks.append(counters | _metrics(scenario, measured, chunk) | parts)
        for number, own in zip(chunk.numbers, own_tables, strict=False) if first < recorded else ():
            for name, table in own.items():
                tables[name].append({"episode": np.full(len(next(iter(table.values()))), number), **table})
        on_progress((first + len(chunk.numbers)) / count)
    means = {name: sums[counts > 0] / counts[counts > 0] for name, (sums, counts) in series.items()}
    return Played(_stack(chunks), {name: _stack(pieces) for name, pieces in tables.items()}, means, words)


def solution_in(batch: Batch, row: int) -> Solution:
    counters = {column: batch.status[name][row] for column, name in COUNTERS.items()}
    return Solution({**counters, **batch.measure(row)}, batch.tables(row))


def finish(
    batch: Batch,
    policy: Policy,
    episodes: Episodes,
    series: dict[str, Array] | None = None,
    policy_keys: Array | None = None,
    recorder: Recorder | None = None,
) -> Array:
    """Plays the episodes from start to end. With `series`, it returns each one's total for each objective."""
    totals, counting = np.zeros_like(batch.parts), series is not None and bool(batch.objectives)
    rows, actions = np.arange(batch.size), batch.spaces.blank_actions(batch.size)
    batch.reset(rows, episodes)
    policy.begin(episodes.keys if policy_keys is None else policy_keys)
    for step in range(MAX_EPISODE_STEPS):
        if recorder:
            recorder.before(batch, rows)
        actions[rows] = policy.act(batch.observation if len(rows) == batch.size else batch.observation.take(rows), rows)
        batch.step(actions)
        if recorder:
            recorder.after(batch, policy, rows, step)
        if counting or policy.by_objective:
            totals[rows] += (parts := batch.reward_parts()[rows])
        if policy.online:
            policy.observe(rows, actions[rows], parts if policy.by_objective else batch.reward[rows])
        if series is not None and step < SERIES_STEPS:
            for name, values in batch.series().items():
                series[name][:, step] += values[rows].sum(), len(rows)
        (rows,) = batch.live.nonzero()
        if not len(rows):
            return totals
    raise JobError(f"An episode went past the limit of {MAX_EPISODE_STEPS:,} steps. Give the simulator a horizon.")


def _metrics(scenario: Scenario, measured: Mapping[str, Array], episodes: Episodes) -> dict[str, Array]:
    """A metric may be NaN where it has no meaning, but never the primary one."""
    columns = {}
    for metric in scenario.domain.metrics:
        if metric.name not in measured:
            raise JobError(f"The metric {metric.name!r} is declared, but the simulator does not report it.")
        values = columns[metric.name] = measured[metric.name].astype(np.float64)
        for row in np.flatnonzero(~np.isfinite(values) if metric == scenario.primary else np.isinf(values)):
            raise JobError(
                f"The metric {metric.name!r} is {values[row]} in {episodes.split} episode {episodes.numbers[row]}."
            )
    return columns


def _stack(parts: list[Mapping[str, Any]]) -> dict[str, Array]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
