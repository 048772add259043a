"""Which networks train a policy and which test it, and their demands."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat

from rlapps import Array, InputError, Settings, read_text, setting, unknown

from . import topologies
from .network import Network

SPLITS = ("train", "validation", "test")
RANDOM_NETWORKS, FAILURE_PATTERNS = 256, 64  # in each split


class NetworkSettings(Settings):
    file: Path | None = setting(None, "A topology: GraphML, GML, SNDlib, node-link JSON or an edge list")
    topology: Literal["nsfnet", "geant2", "gbn"] = setting("nsfnet", "The network, unless there is a file")
    paths: int = setting(4, "Candidate paths for each pair of nodes, the shortest first", ge=1, le=64)
    capacity: float = setting(200, "Of a link that states none; both directions share it", gt=0, le=1e12)
    sizes: tuple[PositiveFloat, ...] = setting((8, 32, 64), "The equally likely sizes of a demand", min_length=1)

    @cached_property
    def network(self) -> Network:
        graph = (
            topologies.from_file(self.file, self.capacity, self.sizes)
            if self.file
            else topologies.classic(self.topology)
        )
        return Network(graph, self.capacity, self.paths)

    def notes(self) -> list[str]:
        return [" ".join(self.network.graph.graph["notes"])] if self.file else []


class RoutingSettings(NetworkSettings):
    failures: int = setting(0, "Each episode loses from 1 to this many links, but stays connected", ge=0, le=100)
    zoo: bool = setting(False, "Train on random networks; test on the Topology Zoo's and SNDlib's, or on the file")
    graphs: tuple[str, ...] = setting((), "With zoo, the names of those to test on; by default, all with a cycle")
    repeats: int = setting(5, "With zoo, test episodes on each", ge=1, le=10_000)
    demands: Path | None = setting(None, "Test on these: JSON whose `episodes` are lists of [size, source, target]")

    @cached_property
    def _zoo(self) -> dict[str, Network]:
        known = topologies.zoo_files()
        spellings = {spelling.lower(): name for name in reversed(known) for spelling in (name, name.partition("/")[2])}
        for name in (name for name in self.graphs if name.lower() not in spellings):
            raise unknown("graph", name, spellings)
        names = [spellings[name.lower()] for name in self.graphs] or known
        graphs = {name: topologies.from_file(known[name], self.capacity, self.sizes) for name in names}
        with_choice = {name: graph for name, graph in graphs.items() if self.graphs or len(graph.edges) >= len(graph)}
        return {name: Network(graph, self.capacity, self.paths) for name, graph in with_choice.items()}

    @property
    def tests_zoo(self) -> bool:
        return self.zoo and not self.file

    @cached_property
    def _pools(self) -> dict[str, list[Network]]:
        return {}

    def networks(self, split: str) -> list[Network]:
        if split not in self._pools:
            self._pools[split] = self._pool(split)
        return self._pools[split]

    def _pool(self, split: str) -> list[Network]:
        if self.failures and (self.zoo or self.demands):
            raise InputError("failures cannot be combined with zoo or with demands.")
        if self.zoo and split != "test":
            count = RANDOM_NETWORKS if split == "train" else RANDOM_NETWORKS // 4
            graphs: Any = (topologies.random_network(SPLITS.index(split), number) for number in range(count))
        elif self.failures:
            rng = np.random.default_rng(SPLITS.index(split))
            graphs = (topologies.without_links(self.network.graph, self.failures, rng) for _ in range(FAILURE_PATTERNS))
        else:
            return list(self._zoo.values()) if self.tests_zoo else [self.network]
        return [Network(graph, self.capacity, self.paths) for graph in graphs]

    def names(self) -> list[str] | None:
        if self.demands:
            return [f"{self.demands.stem}-{number + 1}" for number in range(len(self.replays))]
        return [f"{name}#{turn + 1}" for name in self._zoo for turn in range(self.repeats)] if self.tests_zoo else None

    @cached_property
    def replays(self) -> Array:
        """(episodes, demands, size or number of the pair). A size of 0 follows the last."""
        if not self.demands:
            return np.zeros((0, 0, 2))
        if self.tests_zoo:
            raise InputError("demands needs one network, so it cannot be combined with zoo.")
        names = [str(node) for node in self.network.graph]
        pairs = {(names[one], names[other]): number for number, (one, other) in enumerate(self.network.pairs.tolist())}
        try:
            episodes = json.loads(read_text(self.demands, limit_mb=64))["episodes"]
            replays = np.zeros((len(episodes), max(map(len, episodes)) + 1, 2))
            for row, demands in zip(replays, episodes, strict=True):
                for index, (size, *ends) in enumerate(demands):
                    if tuple(map(str, ends)) not in pairs or not 0 < size < np.inf:
                        raise InputError(
                            f"{self.demands}: {[size, *ends]} is not a size above 0 and two connected nodes."
                        )
                    row[index] = size, pairs[str(ends[0]), str(ends[1])]
        except InputError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.demands} must be JSON whose `episodes` are lists of [size, source, target]: {error}."
            ) from None
        return replays
