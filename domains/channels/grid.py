"""The cells, which of them interfere, and which channels each owns under fixed assignment."""

from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import rlapps
from rlapps import Array, InputError

REUSE_DISTANCE = 3  # two calls on one channel must be at least this many cells apart
MOST_CELLS, MOST_NEIGHBOURS = 5000, 500


class Grid(NamedTuple):
    names: Array
    reach: Array  # (cells, most): the cells that a call here interferes with, this one first; padded with -1
    adjacent: list[list[int]]  # where calls are handed off to, and channels borrowed from
    colours: Array
    places: Array  # (cells, 2)
    notes: tuple[str, ...] = ()


def interference_graph(rows: int, columns: int, distance: int = REUSE_DISTANCE - 1) -> nx.Graph[tuple[int, int]]:
    """A rhombus of hexagons, with no wrap-around, joined up to that distance."""
    graph: nx.Graph[tuple[int, int]] = nx.Graph()
    graph.add_nodes_from(product(range(rows), range(columns)))
    for (row, column), down, across in product(graph, *[range(-distance, distance + 1)] * 2):
        other = row + down, column + across
        if other in graph and 0 < abs(down) + abs(across) + abs(down + across) <= 2 * distance:
            graph.add_edge((row, column), other)
    return graph


def _neighbours(graph: Any) -> list[list[int]]:
    numbers = {cell: number for number, cell in enumerate(graph)}
    return [sorted(numbers[other] for other in graph[cell] if other != cell) for cell in graph]


def _reach(neighbours: list[list[int]]) -> Array:
    reach = np.full((len(neighbours), 1 + max(map(len, neighbours))), -1)
    for cell, others in enumerate(neighbours):
        reach[cell, : 1 + len(others)] = [cell, *others]
    return reach


@cache
def hexagonal_grid(rows: int, columns: int) -> Grid:
    """Seven colours are the fewest that keep the reuse distance in the plane, and three on a line."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    colours = (row + column) % REUSE_DISTANCE if 1 in (rows, columns) else (row + 3 * column) % 7
    places = np.column_stack([column + row / 2, -row * np.sqrt(3) / 2])
    adjacent = _neighbours(interference_graph(rows, columns, 1))
    return Grid(
        np.arange(rows * columns), _reach(_neighbours(interference_graph(rows, columns))), adjacent, colours, places
    )


def read_grid(path: Path) -> Grid:
    """Cells that share an edge may not use the same channel."""
    read = rlapps.read_graph(path)
    graph = nx.Graph(read)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    if len(graph) > MOST_CELLS or max(map(len, neighbours := _neighbours(graph))) > MOST_NEIGHBOURS:
        raise InputError(f"{path} is past the limit of {MOST_CELLS:,} cells, each interfering with {MOST_NEIGHBOURS}.")
    colouring, places = nx.greedy_color(graph, "smallest_last"), rlapps.node_positions(graph)
    colours = np.array([colouring[cell] for cell in graph])
    note = f"The file has {len(graph)} cells in {colours.max() + 1} colours, and {len(graph.edges)} interfering pairs."
    return Grid(
        np.array(list(graph)),
        _reach(neighbours),
        neighbours,
        colours,
        np.array([places[cell] for cell in graph], float),
        (note, *read.graph["notes"]),
    )
