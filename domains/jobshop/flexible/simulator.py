"""The flexible shop as a batch."""

from functools import lru_cache

import numpy as np

from rlapps import Array, Episodes, Spaces, setting

from ..instance import Instance, Schedule
from ..settings import ShopSettings
from ..static import StaticShop
from . import kernel


class FlexibleSettings(ShopSettings):
    jobs: int = setting(20, "Jobs in the largest random shop; the smallest has half", ge=1, le=2000)
    machines: int = setting(15, "Machines in the largest; the smallest has a quarter", ge=1, le=200)
    operations: int = setting(15, "A job's operations in the longest; the shortest has a third", ge=1, le=200)
    options: int = setting(5, "The most machines that an operation may use", ge=1, le=200)

    def _admit(self, instance: Instance) -> None:
        """Any will do."""


@lru_cache(maxsize=64)
def random_shop(key: int, most_jobs: int, most_machines: int, most_operations: int, most_options: int) -> Instance:
    """Shops differ in size, in flexibility, in the range of durations, and in how unevenly machines are in demand."""
    rng = np.random.default_rng(key)
    highest = np.array([most_jobs, most_machines, most_operations, most_options])
    jobs, machines, longest, options = rng.integers(np.ceil(highest / [2, 4, 3, 3]), highest + 1)
    options, slowest = min(options, machines), rng.integers(6, 21)
    popularity = rng.normal(0, rng.uniform(0, 1), machines)
    routes = np.argsort(-popularity - rng.gumbel(size=(jobs, longest, machines)))[..., :options]
    lengths = rng.integers(np.ceil(longest * rng.uniform(0.5, 1)), longest + 1, (jobs, 1, 1))
    used = (np.arange(options) < rng.integers(1, options + 1, (jobs, longest, 1))) & (
        np.arange(longest)[:, None] < lengths
    )
    durations = rng.integers(rng.integers(1, slowest // 3 + 1), slowest + 1, routes.shape) * used
    return Instance(
        "random", np.where(used, routes, -1).astype(np.int32), durations.astype(np.int32), np.arange(machines)
    )


class FlexibleShop(StaticShop):
    """Action `job * options + option` puts the job's next operation at the end of that option's machine."""

    def __init__(self, settings: FlexibleSettings, size: int, episodes: Episodes) -> None:
        self.settings = settings
        self._largest = settings.jobs, settings.machines, settings.operations, settings.options
        jobs, machines, longest, options = self._largest
        if episodes.split == "test" and settings.test_set:
            tested = [settings.test_set[number] for number in set(episodes.numbers.tolist())]
            jobs, longest, options, machines = np.max(
                [(*one.routes.shape, one.machines) for one in tested], axis=0
            ).tolist()
        super().__init__(Spaces.candidates(jobs * options, kernel.COLUMNS, kernel.CONTEXT), size)
        self.operations = np.zeros((size, jobs, longest), kernel.OPERATION)
        self.state = (
            np.zeros(size, kernel.SHOP),
            np.zeros((size, jobs), kernel.JOB),
            np.zeros((size, machines), kernel.MACHINE),
            self.operations,
            np.zeros((size, jobs, longest, options), kernel.OPTION),
        )
        self._arrays = (*self.state, *self.observation)
        self._instances: dict[int, Instance] = {}

    def start(self, rows: Array, episodes: Episodes) -> None:
        listed = self.settings.test_set if episodes.split == "test" else ()
        for row, number, key in zip(rows.tolist(), episodes.numbers.tolist(), episodes.keys.tolist(), strict=True):
            one = self._instances[row] = listed[number] if listed else random_shop(key, *self._largest)
            kernel.start(row, one.routes, one.durations, one.release, one.machines, one.unit, *self._arrays)

    def advance(self, actions: Array) -> None:
        kernel.advance(actions, self.status, *self._arrays)

    def instance(self, row: int) -> Instance:
        return self._instances[row]

    def schedule(self, row: int) -> Schedule:
        operations = self.operations[row][self.instance(row).present.nonzero()]
        return Schedule(operations["machine"], operations["start"])
