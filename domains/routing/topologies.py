"""Networks to route in: three classic ones, a user's, the Topology Zoo's and SNDlib's, and random ones."""

from collections import defaultdict
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import rlapps
from rlapps import InputError

# The links of the three networks in Almasan et al., "Deep reinforcement learning meets graph neural networks" (2022).
CLASSIC = {
    "nsfnet": "0-1 0-2 0-3 1-2 1-7 2-5 3-4 3-8 4-5 4-6 5-12 5-13 6-7 7-10 8-9 8-11 9-10 9-12 10-11 10-13 11-12",
    "geant2": "0-1 0-2 1-3 1-6 1-9 2-3 2-4 3-5 3-6 4-7 5-8 6-8 6-9 7-8 7-11 8-11 8-12 8-17 8-18 8-20 9-10 9-12 9-13 "
    "10-13 11-14 11-20 12-13 12-19 12-21 14-15 15-16 16-17 17-18 18-21 19-23 21-22 22-23",
    "gbn": "0-2 0-8 1-2 1-3 1-4 2-4 3-4 3-9 4-8 4-9 4-10 5-6 5-8 6-7 7-8 7-10 9-10 9-12 10-11 10-12 11-13 12-14 12-16 "
    "13-14 14-15 15-16",
}
MOST_NODES, MOST_LINKS, MOST_NEIGHBOURS = 2000, 10_000, 1_000_000  # the last is links x a link's most neighbours


def classic(name: str) -> Any:
    links = [link.split("-") for link in CLASSIC[name].split()]
    graph: Any = nx.Graph(name=name)
    graph.add_nodes_from(sorted({node for link in links for node in link}, key=int))
    graph.add_edges_from(links)
    return graph


def from_file(path: Path, capacity: float, sizes: tuple[float, ...]) -> Any:
    """A simple graph whose links all have a capacity. `graph.graph["notes"]` says what was done to get it."""
    read = rlapps.read_graph(path)
    loops = list(nx.selfloop_edges(read))
    read.remove_edges_from(loops)
    records, notes = list(read.edges(data=True)), read.graph["notes"]
    stated = np.array([_stated_capacity(path, *record) for record in records])
    given = stated[stated > 0]
    # Demands come in the scenario's sizes, so capacities in bit/s, say, are brought to that scale.
    if len(given) and not max(sizes) <= (median := float(np.median(given))) <= 1000 * max(sizes):
        stated *= capacity / median
        notes.append(f"Capacities were scaled so that their median, {median:g}, became {capacity:g}.")
    if missing := int(np.isnan(stated).sum()):
        notes.append(
            f"{missing} of {len(records)} links state no capacity, and got {capacity:g} (the setting capacity)."
        )
    totals: dict[tuple[str, str], float] = defaultdict(float)
    for (one, other, _), size in zip(records, np.nan_to_num(stated, nan=capacity), strict=True):
        totals[one, other] += size
    graph: Any = nx.Graph(name=path.stem, notes=notes, demands=read.graph["demands"])
    graph.add_nodes_from(read.nodes(data=True))
    graph.add_weighted_edges_from([(*ends, size) for ends, size in totals.items() if size], "capacity")
    if not graph.edges:
        raise InputError(f"{path} has no links.")
    neighbours = len(graph.edges) * max(len(graph[one]) + len(graph[other]) for one, other in graph.edges)
    if len(graph) > MOST_NODES or len(graph.edges) > MOST_LINKS or neighbours > MOST_NEIGHBOURS:
        raise InputError(
            f"{path} is past the limits of {MOST_NODES:,} nodes, {MOST_LINKS:,} links, and {MOST_NEIGHBOURS:,} for "
            "links x the most links that touch one."
        )
    thin = sum(0 < size < max(sizes) for size in totals.values())
    parts = nx.number_connected_components(graph)
    done = {
        f"{len(loops)} self-loops were dropped.": loops,
        f"{len(records) - len(totals)} parallel links were added to their twins.": len(records) > len(totals),
        f"{len(totals) - len(graph.edges)} links of no capacity were dropped.": len(totals) > len(graph.edges),
        f"{thin} links are too thin for the largest demand.": thin,
        f"It has {parts} components, and demands stay within one.": parts > 1,
        f"Pairs are drawn in proportion to its {len(graph.graph['demands'])} demands.": graph.graph["demands"],
    }
    notes[:] = [
        f"{path.name} has {len(graph)} nodes and {len(graph.edges)} links.",
        *notes,
        *(text for text in done if done[text]),
    ]
    return graph


def _stated_capacity(path: Path, one: str, other: str, data: dict[Any, Any]) -> float:
    plain = {str(key).lower(): value for key, value in data.items()}
    value = next(
        (plain[key] for key in ("capacity", "bandwidth", "linkspeedraw") if plain.get(key) not in (None, "")), None
    )
    try:
        if value is None or 0 <= float(value) < np.inf:
            return np.nan if value is None else float(value)
    except TypeError, ValueError:
        pass
    raise InputError(f"{path}: the capacity of the link {one} - {other} must be a number of 0 or more, not {value!r}.")


def zoo_files() -> dict[str, Path]:
    if not find_spec("topohub"):
        raise InputError("The Topology Zoo and SNDlib need the extra data: pip install 'rlapps[data]'.")
    folder = Path(str(files("topohub")), "data")
    return {
        f"{kind}/{path.stem}": path for kind in ("topozoo", "sndlib") for path in sorted((folder / kind).glob("*.json"))
    }


def without_links(graph: Any, most: int, rng: np.random.Generator) -> Any:
    """From 1 to `most` links fail, but none that would cut the network in two."""
    graph = graph.copy()
    for _ in range(rng.integers(1, most + 1)):
        bridges = {frozenset(link) for link in nx.bridges(graph)}
        if spare := [link for link in graph.edges if frozenset(link) not in bridges]:
            graph.remove_edge(*spare[rng.integers(len(spare))])
    return graph


@cache
def random_network(split: int, number: int) -> Any:
    """From 8 to 30 nodes in a square: a tree of short links, some of them to hubs, and shortcuts that close rings."""
    rng = np.random.default_rng([split, number])
    nodes = int(rng.integers(8, 31))
    places = rng.random((nodes, 2))
    lengths = np.linalg.norm(places[:, None] - places, axis=2) * rng.lognormal(0, rng.uniform(0.1, 0.6), (nodes, nodes))
    pull = rng.lognormal(0, rng.uniform(0, 0.5), nodes)
    lengths = (lengths + lengths.T) / np.outer(pull, pull)
    graph: Any = nx.Graph(nx.minimum_spanning_tree(nx.from_numpy_array(lengths)).edges, name="random")
    favour_leaves = rng.uniform(0, 2)
    for _ in range(min(round(nodes * rng.uniform(0.12, 0.8)) + 1, 45 - nodes)):
        hops = nx.floyd_warshall_numpy(graph, range(nodes))
        degree = np.array([graph.degree[node] for node in range(nodes)])
        appeal = (hops > 1) * hops / (lengths + 1e-9) / np.minimum.outer(degree, degree) ** favour_leaves
        graph.add_edge(*divmod(int(np.argmax(appeal * rng.lognormal(0, 0.3, appeal.shape))), nodes))
    return graph
