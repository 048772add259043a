"""A job shop to be scheduled, and what a schedule for it scores."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from rlapps import Array, InputError

from .best_known import BEST_KNOWN

MAX_OPERATIONS = 1_000_000
MAX_CELLS = 4_000_000  # of the padded arrays
MAX_DURATION = 10**9
Routing = list[list[tuple[int, int]]]  # a job's operations, each with its options: (machine, duration)


class Schedule(NamedTuple):
    """Each operation's machine and start, job by job."""

    machines: Array
    starts: Array


class Orders(NamedTuple):
    """What a planner's table adds for each job. A due date may be NaN."""

    names: Array
    release: Array
    due: Array
    weight: Array


@dataclass(frozen=True, eq=False)
class Instance:
    """Job `j`'s operation `k` may take `durations[j, k, n]` on machine `routes[j, k, n]`; -1 pads the routes."""

    name: str
    routes: Array
    durations: Array
    machine_names: Array
    orders: Orders | None = None
    ticks: int = 1  # times are whole numbers: this many to the user's unit
    notes: tuple[str, ...] = ()

    @classmethod
    def classic(cls, name: str, routes: Array, durations: Array) -> Instance:
        """From (jobs, machines) matrices."""
        return cls(
            name, routes[..., None].astype(np.int32), durations[..., None].astype(np.int32), np.arange(routes.shape[1])
        )

    @classmethod
    def of(cls, path: Path, name: str, jobs: list[Routing], machine_names: Array, **extras: Any) -> Instance:
        shape = len(jobs), max(map(len, jobs)), max(len(options) for job in jobs for options in job)
        if max(math.prod(shape), len(jobs) * len(machine_names)) > MAX_CELLS or sum(map(len, jobs)) > MAX_OPERATIONS:
            raise InputError(
                f"{path} is past the limits of {MAX_OPERATIONS:,} operations, and of {MAX_CELLS:,} for jobs x machines "
                "and for jobs x the longest job's operations x an operation's most machines."
            )
        pairs = np.zeros((2, *shape), np.int32)
        pairs[0] = -1
        for index, job in enumerate(jobs):
            for position, options in enumerate(job):
                pairs[:, index, position, : len(options)] = np.transpose(sorted(options))
        return cls(name, pairs[0], pairs[1], machine_names, **extras)

    @property
    def jobs(self) -> int:
        return len(self.routes)

    @property
    def machines(self) -> int:
        return len(self.machine_names)

    @property
    def flexible(self) -> bool:
        return self.routes.shape[2] > 1

    @cached_property
    def present(self) -> Array:
        """(jobs, positions): the operations that exist."""
        return self.routes[..., 0] >= 0

    @cached_property
    def release(self) -> Array:
        return self.orders.release if self.orders else np.zeros(self.jobs, np.int64)

    @cached_property
    def unit(self) -> float:
        """The mean duration, in which rewards are counted."""
        means = self.durations[self.present].sum(1, np.int64) / (self.routes[self.present] >= 0).sum(1)
        return max(means.sum(), 1) / len(means)

    @cached_property
    def checksum(self) -> int:
        numbers = np.concatenate([self.routes.shape[:2], self.routes.ravel(), self.durations.ravel()])
        return crc32(numbers.astype("<i4").tobytes())

    @cached_property
    def best_known(self) -> float:
        """The best makespan on record, or NaN."""
        return math.nan if self.release.any() else BEST_KNOWN.get(self.checksum, ("", math.nan))[1] / self.ticks

    def ends(self, schedule: Schedule) -> Array:
        chosen = self.routes[self.present] == schedule.machines[:, None]
        return schedule.starts + (self.durations[self.present] * chosen).sum(1, np.int64)

    def check(self, schedule: Schedule) -> None:
        """Every operation is on one of its machines, after its job's release and earlier steps, and alone there."""
        (machines, starts), ends, (job, position) = schedule, self.ends(schedule), self.present.nonzero()
        order = np.lexsort([ends, starts, machines])
        assert (self.routes[self.present] == machines[:, None]).any(1).all(), "an operation is on a wrong machine"
        assert (starts >= np.where(position, np.roll(ends, 1), self.release[job])).all(), "a job's order is broken"
        assert ((np.diff(machines[order]) > 0) | (ends[order][:-1] <= starts[order][1:])).all(), "operations overlap"

    def metrics(self, schedule: Schedule) -> dict[str, float]:
        ends, tardiness = self.ends(schedule), math.nan
        if self.orders and (promised := np.isfinite(self.orders.due)).any():
            late = ends[self.present.sum(1).cumsum() - 1] - self.orders.due
            tardiness = (self.orders.weight * late.clip(min=0))[promised].mean() / self.ticks
        makespan = ends.max() / self.ticks
        return {"makespan": makespan, "gap": makespan / self.best_known - 1, "tardiness": tardiness}

    def table(self, machines: Array, starts: Array, ends: Array) -> dict[str, Array]:
        """A schedule in the user's names and units."""
        job, position = self.present.nonzero()
        times = (starts, ends) if self.ticks == 1 else (starts / self.ticks, ends / self.ticks)
        named = {"job": self.orders.names[job] if self.orders else job, "operation": position}
        return named | {"machine": self.machine_names[machines], "start": times[0], "end": times[1]}
