"""A graph as the arrays that routing needs, and several such stacked for a batch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

import rlapps
from rlapps import Array, GraphSpaces, InputError

from . import kernel
from .paths import survey

KEPT_PAIRS = 600  # with more, paths are found when they are asked for, and betweenness comes from a sample


class Network:
    """Links are numbered by their sorted pairs of nodes. Paths have at most twice the diameter's hops."""

    def __init__(self, graph: Any, capacity: float, paths: int) -> None:
        self.graph, self.numbers = graph, {node: number for number, node in enumerate(graph)}
        self.paths_a_pair = paths
        rows = sorted(
            (*sorted((self.numbers[one], self.numbers[other])), size)
            for one, other, size in graph.edges(data="capacity", default=capacity)
        )
        self.ends, self.capacity = (
            np.array([row[:2] for row in rows], np.int32),
            np.array([row[2] for row in rows], float),
        )
        both_ways = np.concatenate([self.ends, self.ends[:, ::-1]])
        order = np.lexsort(both_ways.T[::-1])
        self.arcs = np.column_stack([both_ways[order, 1], order % len(rows)]).astype(np.int32)
        self.starts = np.searchsorted(both_ways[order, 0], np.arange(len(graph) + 1)).astype(np.int32)
        self.degree = max(int(np.diff(self.starts)[self.ends].sum(1).max()) - 2, 1)  # a link's most neighbours
        self._parts = [sorted(self.numbers[node] for node in part) for part in nx.connected_components(graph)]
        diameter = max(
            nx.diameter(graph.subgraph(part).copy(), usebounds=True) for part in nx.connected_components(graph)
        )
        self.hops = min(2 * diameter, len(graph) - 1)
        self.pairs, self.chances = self._pairs()

    def _pairs(self) -> tuple[Array, Array]:
        """The ordered pairs that demands come between, and each one's chance."""
        part_of = np.zeros(len(self.graph), int)
        for number, part in enumerate(self._parts):
            part_of[part] = number
        weights = (part_of[:, None] == part_of).astype(np.float32)
        np.fill_diagonal(weights, 0)
        if demands := self.graph.graph.get("demands"):
            stated = np.zeros_like(weights)
            for source, target, amount in demands:
                if source not in self.numbers or target not in self.numbers or not 0 <= amount < np.inf:
                    raise InputError(f"The demand {source} to {target} must join two nodes, and be 0 or more.")
                stated[self.numbers[source], self.numbers[target]] += amount
            weights *= stated
        if not weights.any():
            raise InputError(f"{self.graph.name}: no demand is between two nodes that are connected.")
        chances = weights[weights > 0].astype(float)
        return np.argwhere(weights).astype(np.int32), chances / chances.sum()

    @cached_property
    def surveyed(self) -> tuple[Array, Array]:
        """The pairs' paths, if they are few enough to keep; and each link's betweenness, load and need."""
        pairs, chances, kept = self.pairs, self.chances, len(self.pairs) <= KEPT_PAIRS
        if not kept:
            count = max(KEPT_PAIRS, min(4 * len(self.ends), 3000))
            pairs, chances = (
                pairs[np.random.default_rng(0).choice(len(pairs), count, p=chances)],
                np.full(count, 1 / count),
            )
        paths, uses = (
            np.empty((len(pairs) if kept else 1, self.paths_a_pair, self.hops), np.int16),
            np.zeros((len(self.ends), 3)),
        )
        survey(self.starts, self.arcs, pairs, chances, self.hops, paths, uses)
        spread = uses[:, 0].std()
        betweenness = (uses[:, 0] - uses[:, 0].mean()) / spread if spread > 1e-9 else np.zeros(len(uses))
        # Both as shares of the most loaded link's: that link sets how long an episode lasts.
        return paths[: len(paths) * kept], np.column_stack([betweenness, uses[:, 1:] / uses[:, 1].max()])

    @cached_property
    def places(self) -> Array:
        places = rlapps.node_positions(self.graph)
        return np.array([places[node] for node in self.graph], float)

    def table(self, residual: Array) -> dict[str, Array]:
        names, (one, other) = np.array([str(node) for node in self.graph]), self.ends.T
        where = dict(zip(("x1", "y1", "x2", "y2"), self.places[self.ends].reshape(-1, 4).T, strict=True))
        used = self.capacity - residual[: len(one)]
        return {"source": names[one], "target": names[other], "capacity": self.capacity, "used": used} | where


class Atlas:
    """Networks end to end in one set of arrays, so that each row of a batch can have its own."""

    def __init__(self, networks: Sequence[Network]) -> None:
        self.networks = networks
        links, hops = max(len(one.ends) for one in networks), max(one.hops for one in networks)
        self.spaces = GraphSpaces.of(
            networks[0].paths_a_pair,
            kernel.COLUMNS,
            kernel.LINK_COLUMNS,
            links,
            max(one.degree for one in networks),
            hops,
            kernel.CONTEXT,
        )
        index, every_link = np.zeros(len(networks), kernel.NETWORK), np.zeros((len(networks), links), kernel.LINK)
        neighbours = np.full((len(networks), links, self.spaces.degree), -1, np.float32)
        for number, one in enumerate(networks):
            own, (paths, uses) = every_link[number, : len(one.ends)], one.surveyed
            own["one"], own["other"], own["capacity"] = *one.ends.T, one.capacity
            own["betweenness"], own["load"], own["need"] = uses.T
            kernel.list_neighbours(one.starts, one.arcs, one.ends, neighbours[number])
            index[number] = (
                len(one.graph),
                len(one.ends),
                one.hops,
                len(one.pairs),
                np.ptp(one.chances) > 0,
                len(paths) > 0,
                0,
                0,
                0,
                0,
            )
        parts = {
            "first_start": [one.starts for one in networks],
            "first_arc": [one.arcs for one in networks],
            "first_pair": [one.pairs for one in networks],
            "first_path": [one.surveyed[0].ravel() for one in networks],
        }
        for field, arrays in parts.items():
            index[field] = np.cumsum([0, *map(len, arrays[:-1])])
        thresholds = np.concatenate([one.chances.cumsum() for one in networks])
        self.links, self.neighbours = every_link, neighbours
        self.arrays = (index, every_link, thresholds, *map(np.concatenate, parts.values()))
