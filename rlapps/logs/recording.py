"""Writes down a batch's steps as a log, and a log as a tidy table."""

import numpy as np

from ..errors import JobError
from ..policies.policy import Policy
from ..simulators.batch import Batch
from ..simulators.spaces import Array, Observation, Spaces
from .log import Log, pooled

MOST_NUMBERS = 200_000_000


class Recorder:
    def __init__(self) -> None:
        self._logs: list[Log] = []
        self._steps: list[tuple[Array, ...]] = []
        self._numbers = 0

    def before(self, batch: Batch, rows: Array) -> None:
        batch.skip_costly(False)
        self._seen = batch.observation.take(rows)
        self._numbers += sum(part.size for part in self._seen) + 8 * len(rows)
        if self._numbers > MOST_NUMBERS:
            raise JobError(f"The log would hold more than the limit of {MOST_NUMBERS:,} numbers. Take fewer episodes.")

    def after(self, batch: Batch, policy: Policy, rows: Array, step: int) -> None:
        actions = batch.admitted[rows]
        chances = policy.last_chances(self._seen, actions, step) if batch.spaces.acting == "discrete" else None
        chance = np.full(len(rows), np.nan) if chances is None else chances[np.arange(len(rows)), actions]
        outcome = (batch.reward[rows], batch.elapsed[rows], batch.terminated[rows])
        self._steps.append((rows, actions, *outcome, chance.astype(float), *self._seen))
        if not batch.live.any():
            self._close(batch)

    def _close(self, batch: Batch) -> None:
        rows, *columns = map(np.concatenate, zip(*self._steps, strict=True))
        order, lengths = np.argsort(rows, kind="stable"), np.bincount(rows)
        actions, rewards, elapsed, terminated, chances, *parts = (column[order] for column in columns)
        seen, numbers = pooled(Observation(*map(np.concatenate, zip(parts, batch.observation, strict=True))))
        following = numbers[1 : len(rows) + 1].copy()
        following[lengths.cumsum() - 1] = numbers[len(rows) :]
        behaviour = None if np.isnan(chances).any() else chances
        ends = (terminated[lengths.cumsum() - 1], np.zeros(batch.size, np.bool_))
        self._logs.append(
            Log(
                batch.spaces,
                seen,
                numbers[: len(rows)],
                following,
                actions,
                rewards,
                elapsed,
                lengths,
                *ends,
                behaviour,
            )
        )
        self._steps = []

    def log(self) -> Log:
        if len({log.seen.mask.shape[1] for log in self._logs}) > 1:
            raise JobError("These episodes offer different numbers of choices, so one log cannot hold them.")
        return Log.join(self._logs)


def state_names(spaces: Spaces) -> list[str]:
    """For the context, then the candidates, then the mask."""
    fields = [*spaces.context, *map(str, range(len(spaces.context), spaces.width))]
    columns = [f"{column}_{choice}" for choice in range(spaces.choices) for column in spaces.columns]
    return [*fields, *columns, *(f"legal_{choice}" for choice in range(spaces.choices * spaces.masked))]


def tidy(log: Log) -> dict[str, Array]:
    last = np.isin(np.arange(len(log)), log.lasts)
    actions = (
        {"action": log.actions} if log.actions.ndim == 1 else {f"action_{n}": a for n, a in enumerate(log.actions.T)}
    )
    columns = {"episode": log.episodes, "step": log.steps, **actions}
    columns["probability"] = np.full(len(log), np.nan) if log.behaviour is None else log.behaviour
    columns |= {"reward": log.rewards, "elapsed": log.elapsed}
    columns |= {"terminated": log.ends.astype(np.int8), "truncated": (last & ~log.ends).astype(np.int8)}
    values = [*log.features.T, *log.seen.mask.T.astype(np.int8)]
    for prefix, indexes in (("state", log.states), ("next_state", log.following)):
        for name, column in zip(state_names(log.spaces), values, strict=False):
            columns[f"{prefix}_{name}"] = column[indexes].astype(np.int32 if log.spaces.levels else column.dtype)
    return columns
