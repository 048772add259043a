"""Demands that leave again, as a SimPy model. Time is in mean holding times."""

from collections.abc import Generator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import simpy

from rlapps import Array, SimPyModel, Spaces, setting

from . import kernel
from .settings import NetworkSettings
from .simulator import atlas_of

BLOCK = 1024  # demands drawn at a time


class DynamicSettings(NetworkSettings):
    load: float = setting(
        25, "The mean number of demands that would be in the network if none were blocked", "Erlang", gt=0, le=100_000
    )
    warm_up: float = setting(5, "Time from the empty network until scoring starts", "holding times", ge=0, le=10_000)
    duration: float = setting(100, "Scored time in an episode", "holding times", gt=0, le=100_000)


class DynamicNetwork(SimPyModel):
    """A demand that fits no path is blocked, and costs 1."""

    settings: DynamicSettings
    continuing = True
    recorded_episodes = 3

    @classmethod
    def describe(cls, settings: DynamicSettings) -> Spaces:
        return atlas_of((settings.network,)).spaces

    def start(self) -> None:
        self.atlas = atlas_of((self.settings.network,))
        spaces, self.horizon = self.atlas.spaces, self.settings.warm_up + self.settings.duration
        self.residual, self.paths = np.zeros((1, spaces.links)), np.zeros((1, spaces.choices, spaces.hops), np.int16)
        self.offered, self.blocked = [0, 0.0], [0, 0.0]  # counts and sizes
        self.env.process(self._arrivals())

    def _arrivals(self) -> Generator[simpy.Event, Any]:
        settings, env, residual, paths = self.settings, self.env, self.residual, self.paths
        networks, links, thresholds, *graphs = self.atlas.arrays
        network, seen, sizes = networks[0], [part[None] for part in self.observation], np.array(settings.sizes, float)
        slots, key, unit = np.zeros(network.nodes), self.stream("demands").integers(2**63, dtype=np.uint64), sizes.max()
        kernel.lay_out(0, 0, network, links, self.atlas.neighbours, residual, paths, seen[0], False)
        for first in count(0, BLOCK):
            gaps, stays = (
                self.stream("arrivals").exponential(1 / settings.load, BLOCK),
                self.stream("stays").exponential(1, BLOCK),
            )
            for index, gap, stay in zip(count(first), gaps.tolist(), stays.tolist()):
                yield env.timeout(gap)
                size, pair = kernel.draw_demand(key, index, network, thresholds, sizes)
                kernel.find_paths(0, pair, network, paths, *graphs)
                if fits := kernel.describe(0, 0, network, size, unit, links, residual, paths, slots, *seen):
                    rank = yield self.decide()
                    kernel.allocate(0, rank, size, paths, residual)
                    env.timeout(stay).callbacks.append(partial(self._release, paths.copy(), rank, size))
                if env.now >= settings.warm_up:
                    self.add_reward(fits - 1)
                    for totals in (self.offered,) if fits else (self.offered, self.blocked):
                        totals[:] = totals[0] + 1, totals[1] + size

    def _release(self, paths: Array, rank: int, size: float, _: simpy.Event) -> None:
        kernel.allocate(0, rank, -size, paths, self.residual)

    def measure(self) -> dict[str, float]:
        return {
            "blocking": self.blocked[0] / (self.offered[0] or 1),
            "size_blocking": self.blocked[1] / (self.offered[1] or 1),
        }

    def tables(self) -> dict[str, dict[str, Array]]:
        return {"links": self.settings.network.table(self.residual[0])}
