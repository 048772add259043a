"""A grid world: walk to the treasure. A move into a wall or off the map stays put; a cliff sends you back."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rlapps import (
    Array,
    Domain,
    Episodes,
    Fields,
    FiniteKernel,
    FiniteModel,
    InputError,
    Settings,
    Spaces,
    batched,
    jit,
    setting,
)

from .maze_map import CLIFF, LAYOUTS, START, TREASURE, WALL, parse_map, read_map

MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))  # up, right, down, left
DRAWN_STEPS = 20_000


class MazeSettings(Settings):
    file: Path | None = setting(None, "A text map, in place of the layout; it both trains and tests")
    layout: Literal["dyna", "cliff", "four-rooms"] = setting("dyna", "A built-in map")
    move_reward: float = setting(-1, "Earned by every move")
    treasure_reward: float = setting(10, "Earned on top by the move that reaches the treasure")
    cliff_reward: float = setting(-100, "Earned instead by a move into a cliff")
    slip: float = setting(0, "The chance that a move goes sideways", ge=0, le=1)
    horizon: int | None = setting(
        None, "An episode is cut short after this; by default 20 for each cell", "steps", ge=1
    )

    @cached_property
    def grid(self) -> Array:
        return read_map(self.file) if self.file else parse_map(LAYOUTS[self.layout], self.layout)

    @cached_property
    def targets(self) -> Array:
        """The cell that each move leads to, (cells, 4)."""
        height, width = self.grid.shape
        cells = np.arange(self.grid.size, dtype=np.int32)
        row, column = np.divmod(cells, width)
        moved = [
            (row + down).clip(0, height - 1) * width + (column + across).clip(0, width - 1) for down, across in MOVES
        ]
        return np.stack([np.where(self.grid.flat[target] == WALL, cells, target) for target in moved], axis=1)

    @cached_property
    def distances(self) -> Array:
        """Moves from each cell to the nearest treasure."""
        return _distances(self.grid.ravel(), self.targets)

    @cached_property
    def model(self) -> FiniteModel:
        kinds, starts = self.grid.ravel(), (self.grid == START).ravel()
        if self.distances[starts].max() == len(kinds):
            raise InputError(f"{self.file}: no path leads from the start to a treasure.")
        turns, chances = ([0, 1, 3], [1 - self.slip, self.slip / 2, self.slip / 2]) if self.slip else ([0], [1.0])
        target = self.targets[:, (np.arange(4)[:, None] + turns) % 4].ravel()
        falls, ends = kinds[target] == CLIFF, kinds[target] == TREASURE
        reward = np.where(falls, self.cliff_reward, self.move_reward + self.treasure_reward * ends).astype(float)
        target[falls], target[ends] = starts.argmax(), FiniteModel.END
        offsets, probability = np.arange(0, len(target) + 1, len(turns)), np.tile(chances, 4 * len(kinds))
        horizon = self.horizon or max(min(20 * len(kinds), 20_000), 4 * int(self.distances[starts].max()))
        return FiniteModel(4, offsets, target, probability, reward, starts / starts.sum(), horizon)


@jit
def _distances(kinds: Array, targets: Array) -> Array:
    """Breadth first from the treasures; every move between open cells can be undone."""
    distances, queue = np.where(kinds == TREASURE, 0, len(kinds)), list(np.flatnonzero(kinds == TREASURE))
    done = 0
    while done < len(queue):
        for neighbour in targets[queue[done]]:
            if kinds[neighbour] != CLIFF and distances[neighbour] == len(kinds):
                distances[neighbour] = distances[queue[done]] + 1
                queue.append(np.int64(neighbour))
        done += 1
    return distances


class Maze(FiniteKernel):
    action_names = ("up", "right", "down", "left")
    recorded_episodes = 1

    def __init__(self, settings: MazeSettings, size: int, episodes: Episodes) -> None:
        self.grid, model = settings.grid, settings.model
        super().__init__(Spaces.finite(dict(zip(("row", "column"), self.grid.shape, strict=True)), 4), size, model)
        self.targets = settings.targets
        self.path: list[int] = []  # of the first row, which the report draws

    def advance(self, actions: Array) -> None:
        drawn = self.split == "test" and self.live[0] and len(self.path) < DRAWN_STEPS
        if drawn and self.status[0].steps == 1:
            self.path = [self.states[0]]
        super().advance(actions)
        if drawn:
            beside = self.targets[self.states[0]]
            self.path.append(
                beside[(self.grid.flat[beside] == TREASURE).argmax()] if self.terminated[0] else self.states[0]
            )

    def tables(self, row: int) -> dict[str, dict[str, Array]]:
        (marked,) = self.grid.ravel().nonzero()
        path, cells = (
            dict(zip(("row", "column"), np.divmod(at, self.grid.shape[1]), strict=True))
            for at in (self.path, np.union1d(marked, [self.grid.size - 1]))
        )
        return {"path": path, "map": cells | {"kind": self.grid[cells["row"], cells["column"]]}}


def _draw(axes: Any, grid: Array, rows: Any, columns: Any, marker: str) -> None:
    colours = np.array([[245, 245, 245], [70, 70, 70], [86, 180, 233], [240, 200, 0], [213, 94, 0]], np.uint8)
    axes.imshow(colours[grid])
    axes.plot(columns, rows, color="black", marker=marker)
    axes.set(xticks=[], yticks=[], xlabel="Start: blue. Treasure: yellow. Walls: grey. Cliffs: orange.")


def draw_path(axes: Any, tables: Mapping[str, Any]) -> None:
    cells, path = tables["map"], tables["path"]
    grid = np.zeros((cells.row.max() + 1, cells.column.max() + 1), int)
    grid[cells.row, cells.column] = cells.kind
    _draw(axes, grid, path.row, path.column, "." if len(path) < 200 else "")


def draw_agent(axes: Any, maze: Maze, row: int) -> None:
    rows, columns = maze.observation.context[row]
    _draw(axes, maze.grid, rows, columns, "o")


@batched
def shortest_path(seen: Fields) -> Array:
    """Follows a shortest path on the map."""
    maze = seen.settings
    return -maze.distances[
        maze.targets[seen.row[:, 0].astype(int) * maze.grid.shape[1] + seen.column[:, 0].astype(int)]
    ]


DOMAIN = Domain(
    Maze,
    MazeSettings,
    rules={"shortest-path": shortest_path},
    privileged={"shortest-path": "the map"},
    picture=draw_path,
    frame=draw_agent,
)
