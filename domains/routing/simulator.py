"""Almasan et al.'s task as a batch: demands come one at a time and never leave, until one does not fit."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from rlapps import Array, Episodes, Kernel, jit, uniform

from . import kernel
from .network import Atlas, Network
from .settings import RoutingSettings

atlas_of = lru_cache(maxsize=4)(Atlas)


@jit
def _draw_networks(keys: Array, count: int) -> Array:
    return np.array([int(uniform(key, kernel.NETWORKS, 0) * count) for key in keys])


class Routing(Kernel):
    """The reward is a demand's size over the largest. A path that does not fit ends the episode."""

    recorded_episodes = 3

    def __init__(self, settings: RoutingSettings, size: int, episodes: Episodes) -> None:
        self.settings, networks = settings, settings.networks(episodes.split)
        self._listed = episodes.split == "test" and settings.tests_zoo
        if self._listed:  # padded only to the largest of these episodes' networks
            self._held = np.unique(episodes.numbers // settings.repeats)
            networks = [networks[number] for number in self._held]
        self.atlas = atlas_of(tuple(networks))
        super().__init__(spaces := self.atlas.spaces, size)
        self.traffic, self.residual = np.zeros(size, kernel.TRAFFIC), np.zeros((size, spaces.links))
        self.traffic["network"] = -1
        self.state = (self.traffic, self.residual, np.zeros((size, spaces.choices, spaces.hops), np.int16))
        self.sizes, slots = np.array(settings.sizes, float), np.zeros(max(len(one.graph) for one in networks))
        self._arrays: Any = (
            self.keys, self.status, self.sizes, settings.replays, self.atlas.neighbours, self.atlas.arrays, slots,
            *self.state, *self.observation,
        )  # fmt: skip
        self._capacities = self.atlas.links["capacity"].sum(1)

    def start(self, rows: Array, episodes: Episodes) -> None:
        if self._listed:
            numbers = np.searchsorted(self._held, episodes.numbers // self.settings.repeats)
        else:
            numbers = _draw_networks(episodes.keys, len(self.atlas.networks))
        self.traffic["replay"][rows] = episodes.numbers if episodes.split == "test" and self.settings.demands else -1
        self.residual[rows] = 0
        kernel.step(True, rows, numbers, *self._arrays)

    def advance(self, actions: Array) -> None:
        kernel.step(False, self.live.nonzero()[0], actions, *self._arrays)

    def network(self, row: int) -> Network:
        return self.atlas.networks[self.traffic[row].network]

    def demands(self, row: int) -> Iterator[tuple[float, list[Array]]]:
        """The episode's demands from its first, each as its size and its paths' links."""
        own, (networks, _, thresholds, *graphs) = self.traffic[row], self.atlas.arrays
        network, paths = networks[own.network], np.full_like(self.state[2][:1], -1)
        for index in range(kernel.MOST_DEMANDS):
            if own.replay < 0:
                size, pair = kernel.draw_demand(self.keys[row], index, network, thresholds, self.sizes)
            else:
                size, pair = self.settings.replays[own.replay, index]
            if not size:
                return
            kernel.find_paths(0, int(pair), network, paths, *graphs)
            yield size, [path[path >= 0] for path in paths[0] if path[0] >= 0]

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        traffic = self.traffic[rows]
        used = 1 - self.residual[rows].sum(1) / self._capacities[traffic["network"]]
        return {"demands": traffic["carried"].astype(float), "utilisation": used}

    def tables(self, row: int) -> dict[str, dict[str, Array]]:
        return {"links": self.network(row).table(self.residual[row])}
