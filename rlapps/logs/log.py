"""Logged episodes, in the one form that estimators and learners share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..simulators.spaces import Array, Observation, Spaces

UNKNOWN = -1  # in `following`


@dataclass(frozen=True, eq=False)
class Log:
    """A row for each decision, episode by episode and in order of time."""

    spaces: Spaces
    seen: Observation  # the distinct observations
    states: Array  # each row's, as an index into `seen`
    following: Array  # the one that it led to
    actions: Array
    rewards: Array
    elapsed: Array
    lengths: Array  # of each episode
    terminated: Array  # for each episode: nothing would have followed
    censored: Array  # for each episode: it went on, unseen
    behaviour: Array | None = None  # each action's chance under the policy that was logged
    given: dict[str, Array] = field(default_factory=dict)  # the user's own `target`, `q` and `v` of each row
    notes: Sequence[str] = ()
    discount_rate: float = 0.0  # for learners, for each unit of time
    stage_fields: Sequence[Sequence[str]] = ()  # of a trial: the fields that are known at each stage

    def __len__(self) -> int:
        return len(self.rewards)

    @cached_property
    def episodes(self) -> Array:
        """Each row's."""
        return np.arange(len(self.lengths), dtype=np.int32).repeat(self.lengths)

    @cached_property
    def firsts(self) -> Array:
        return self.lengths.cumsum() - self.lengths

    @cached_property
    def lasts(self) -> Array:
        return self.lengths.cumsum() - 1

    @cached_property
    def steps(self) -> Array:
        return (np.arange(len(self)) - self.firsts[self.episodes]).astype(np.int32)

    @cached_property
    def ends(self) -> Array:
        """The rows after which nothing is earned. One that is only cut short is not among them."""
        ends = np.zeros(len(self), np.bool_)
        ends[self.lasts[self.terminated]] = True
        return ends

    @cached_property
    def discounts(self) -> Array:
        """Of the value after each row; NaN where it counts but the state is not known."""
        going_on = np.where(self.following == UNKNOWN, np.nan, np.exp(-self.discount_rate * self.elapsed))
        return np.where(self.ends, 0, going_on)

    @cached_property
    def features(self) -> Array:
        """Each distinct observation as one vector."""
        context, candidates, mask = self.seen
        return (
            np.hstack([context, (candidates * mask[..., None]).reshape(len(mask), -1)]) if candidates.size else context
        )

    def take(self, chosen: Array) -> Log:
        """The episodes that this mask picks."""
        rows = chosen[self.episodes]
        by_row: dict[str, Any] = {
            name: getattr(self, name)[rows] for name in ("states", "following", "actions", "rewards", "elapsed")
        }
        by_episode: dict[str, Any] = {
            name: getattr(self, name)[chosen] for name in ("lengths", "terminated", "censored")
        }
        behaviour = None if self.behaviour is None else self.behaviour[rows]
        given = {name: values[rows] for name, values in self.given.items()}
        used = np.zeros(len(self.seen.mask) + 1, np.bool_)  # the spare place stands for UNKNOWN
        used[by_row["states"]] = used[by_row["following"]] = True
        renumbered = np.append(used[:-1].cumsum() - 1, UNKNOWN)
        by_row |= {name: renumbered[by_row[name]] for name in ("states", "following")}
        return replace(self, seen=self.seen.take(used[:-1]), behaviour=behaviour, given=given, **by_row, **by_episode)

    def sample(self, most_rows: int, rng: np.random.Generator) -> Log:
        """Whole episodes, at random, with about this many rows at most."""
        if len(self) <= most_rows:
            return self
        order = rng.permutation(len(self.lengths))
        count = max(int(np.searchsorted(self.lengths[order].cumsum(), most_rows)), 1)
        return self.take(np.argsort(order) < count)

    @staticmethod
    def join(logs: Sequence[Log]) -> Log:
        offsets = np.cumsum([0, *(len(log.seen.mask) for log in logs)])
        parts: dict[str, Any] = {
            name: np.concatenate([getattr(log, name) for log in logs])
            for name in ("actions", "rewards", "elapsed", "lengths", "terminated", "censored")
        }
        for name in ("states", "following"):
            indexes = zip((getattr(log, name) for log in logs), offsets, strict=False)
            parts[name] = np.concatenate([np.where(own == UNKNOWN, UNKNOWN, own + offset) for own, offset in indexes])
        known = [log.behaviour for log in logs if log.behaviour is not None]
        seen = Observation(*map(np.concatenate, zip(*(log.seen for log in logs), strict=True)))
        return replace(
            logs[0], seen=seen, behaviour=np.concatenate(known) if len(known) == len(logs) else None, **parts
        )


def distinct(columns: Sequence[Array]) -> tuple[Array, Array]:
    """Numbers the distinct rows of these columns. Returns each row's number, and each number's first row."""
    import pandas as pd  # slow to import

    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:  # with 64 bits, two of 10 million rows collide in one log of 400,000
        hashes = hashes * np.uint64(0x100000001B3) + pd.util.hash_array(np.ascontiguousarray(column))
    numbers = pd.factorize(hashes)[0].astype(np.int32)
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def pooled(seen: Observation) -> tuple[Observation, Array]:
    """The distinct observations, and the index of each of these among them."""
    if seen.candidates.size or seen.context.shape[1] > 64:  # such rows hardly ever repeat
        return seen, np.arange(len(seen.mask))
    masks = [] if seen.mask.all() else list(np.packbits(seen.mask, axis=1).T)
    numbers, firsts = distinct([*seen.context.T, *masks] or [np.zeros(len(seen.mask))])
    return seen.take(firsts), numbers
