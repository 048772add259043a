"""The job shop as a batch: random shops for training and validation, listed instances for testing."""

import math

import numpy as np

from rlapps import Array, Episodes, Spaces

from . import kernel
from .instance import Instance, Schedule
from .settings import JobShopSettings
from .static import StaticShop


class JobShop(StaticShop):
    def __init__(self, settings: JobShopSettings, size: int, episodes: Episodes) -> None:
        self.settings = settings
        jobs, longest, machines = settings.jobs, settings.machines, settings.machines
        if episodes.split == "test":
            tested = [settings.test_set[number] for number in set(episodes.numbers.tolist())]
            jobs, longest, machines = np.max([(*one.routes.shape[:2], one.machines) for one in tested], axis=0).tolist()
        super().__init__(Spaces.candidates(jobs, kernel.COLUMNS, kernel.CONTEXT), size)
        self.shops = np.zeros(size, kernel.SHOP)
        self.operations = np.zeros((size, jobs, longest), kernel.OPERATION)
        self.log = np.zeros((size, jobs * longest, 2), np.int64)  # each dispatch's job and start, in order
        self._makespans, self._numbers = self.shops["job_bound"], self.status["episode"]
        self.state = (
            self.shops,
            self.operations,
            np.zeros((size, jobs), kernel.JOB),
            np.zeros((size, machines), kernel.MACHINE),
            np.zeros((size, jobs + 1), np.int32),
            np.zeros((size, machines, jobs), kernel.VISIT),
        )
        self._arrays = (*self.state, *self.observation)

    def start(self, rows: Array, episodes: Episodes) -> None:
        if episodes.split == "test":
            for row, number in zip(rows.tolist(), episodes.numbers.tolist(), strict=True):
                one = self.settings.test_set[number]
                kernel.load_shop(row, one.routes, one.durations, one.release, one.machines, *self.state[:3])
        else:
            kernel.draw_shops(rows, episodes.keys, self.shops, self.operations, self.state[2], self.settings.smallest)
        kernel.start(rows, *self._arrays)

    def advance(self, actions: Array) -> None:
        kernel.advance(actions, self.status, self.log, *self._arrays)

    def dispatch_at_once(self, rows: Array) -> None:
        """Schedules these rows to the end by the rule fdd-mwkr, with no steps."""
        kernel.dispatch_by_flow_ratio(rows, self.log, *self.state[:5])

    def instance(self, row: int) -> Instance:
        if self.split == "test":
            return self.settings.test_set[self._numbers[row]]
        operations = self.operations[row, : self.shops[row].jobs, : self.shops[row].machines]
        return Instance.classic("random", operations["machine"], operations["duration"])

    def schedule(self, row: int) -> Schedule:
        instance = self.instance(row)
        machines = instance.routes[instance.present][:, 0]
        dispatched, times = self.log[row, : self.shops[row].scheduled].T
        done, starts = (
            np.arange(instance.present.shape[1]) < self.state[2]["position"][row, : instance.jobs, None],
            np.full(len(machines), -1),
        )
        starts[done[instance.present]] = times[np.argsort(dispatched, kind="stable")]
        return Schedule(machines, starts)

    def measure(self, row: int) -> dict[str, float]:
        tested = self.instance(row) if self.split == "test" else None
        if tested and tested.orders:
            return super().measure(row)
        makespan = float(self._makespans[row])  # rebuilding the schedule would slow a vector env by a third
        return {
            "makespan": makespan,
            "gap": makespan / tested.best_known - 1 if tested else math.nan,
            "tardiness": math.nan,
        }
