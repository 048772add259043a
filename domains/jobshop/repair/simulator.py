"""Starts from the schedule of the rule fdd-mwkr, and keeps the best schedule that the moves reach."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Spaces, jit, setting, squash, uniform

from .. import search
from ..instance import Instance, Schedule
from ..settings import JobShopSettings
from ..simulator import JobShop
from ..static import StaticShop

OFFERED = 16  # the most promising moves
MEMORY = 2048
PATHS = 3  # the outside source that picks among critical paths
# Times are in units of the shop's mean duration, squashed into (-1, 1).
COLUMNS = (
    "change",  # the estimated makespan, less the present one
    "above_best",
    "new_best",  # the estimate is below the best so far
    "rank",  # among the moves, by estimate
    "recency",  # 1 / (1 + the moves since one that this would undo)
    "recent",  # it would undo one of the last 4 moves
    "fairly_recent",  # or of the last 12
    "span",  # how many operations it passes
    "forward",
    "block",  # the length of its critical block
    "duration",
    "job_slack",  # how far the operation could go in that direction before it pushes its own job
    "place",  # its start, as a share of the makespan
)
CONTEXT = ("distance_from_best", "stagnation", "moves_left")


class RepairSettings(JobShopSettings):
    moves: int = setting(500, "Moves in an episode", ge=1, le=1_000_000)


class RepairShop(StaticShop):
    def __init__(self, settings: RepairSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.candidates(OFFERED, COLUMNS, CONTEXT), size)
        self.settings, self._first = settings, JobShop(settings, size, episodes)
        operations, machines = self._first.log.shape[1], self._first.state[3].shape[1]
        self.searches, self.sizes = (
            np.zeros(size, search.SEARCH),
            np.zeros((size, 2)),
        )  # machines, and the mean duration
        self.nodes, self.best = (np.zeros((size, operations + machines + 1), search.NODE) for _ in range(2))
        self.orders, self.memory = np.zeros((size, operations), np.int32), np.zeros((size, MEMORY), np.int64)
        self.state = (
            self.searches,
            self.sizes,
            self.nodes,
            self.best,
            self.orders,
            self.memory,
            np.zeros((size, OFFERED), search.MOVE),
        )
        scratch = np.zeros(4 * operations, search.MOVE), np.zeros(operations, np.int32)
        self._arrays = (*self.state, *scratch, *self.observation)

    def start(self, rows: Array, episodes: Episodes) -> None:
        self._first.reset(rows, episodes)
        self._first.dispatch_at_once(rows)
        for row in rows.tolist():
            instance = self.instance(row)
            nodes, order = search.graph_of(instance, self._first.schedule(row))
            self.nodes[row, : len(nodes)], self.orders[row, : len(order)] = nodes, order
            self.searches[row], self.sizes[row] = (len(order), 0, 0, 0, 0, 0, 0), (instance.machines, instance.unit)
        self._step(rows, np.full(self.size, -1))

    def advance(self, actions: Array) -> None:
        self._step(self.live.nonzero()[0], actions)

    def _step(self, rows: Array, actions: Array) -> None:
        _step(rows, actions, self.keys, self.status, self.settings.moves, *self._arrays)

    def instance(self, row: int) -> Instance:
        return self._first.instance(row)

    def schedule(self, row: int) -> Schedule:
        return search.schedule_of(self.best[row], self.searches[row].operations)


@jit
def _step(
    rows: Array, actions: Array, keys: Array, status: Array, horizon: int, searches: Array, sizes: Array, nodes: Array,
    best: Array, orders: Array, memory: Array, offers: Array, moves: Array, path: Array, context: Array,
    candidates: Array, mask: Array,
) -> None:  # fmt: skip
    """An action of -1 begins the episode. With no move left to offer, the schedule is optimal or stuck, and it ends."""
    no_options = np.zeros((2, 0, 1), np.int32)
    for row in rows:
        state, machines, unit = searches[row], int(sizes[row, 0]), sizes[row, 1]
        if actions[row] < 0:
            search.begin(state, nodes[row], orders[row], machines, memory[row])
        elif state.moves:
            search.make_move(state, nodes[row], orders[row], machines, memory[row], offers[row, actions[row]], path)
            status[row].reward = max(state.best - state.makespan, 0) / unit
        if actions[row] < 0 or state.makespan < state.best:
            state.best, state.improved = state.makespan, state.iteration
            best[row] = nodes[row]
        search.list_moves(
            state,
            nodes[row],
            no_options,
            machines,
            memory[row],
            moves,
            path,
            uniform(keys[row], PATHS, state.iteration),
        )
        if actions[row] >= 0:
            status[row].terminated = state.iteration >= horizon or not state.moves
        candidates[row], mask[row] = 0, False
        mask[row, 0] = True
        for rank, index in enumerate(np.argsort(moves["estimate"][: state.moves], kind="mergesort")[:OFFERED]):
            offers[row, rank], mask[row, rank] = moves[index], True
            _describe(state, nodes[row], moves[index], rank, unit, candidates[row, rank])
        context[row, 0] = squash(state.makespan - state.best, unit)
        context[row, 1], context[row, 2] = squash(state.iteration - state.improved, 30), 1 - state.iteration / horizon


@jit
def _describe(state: Any, nodes: Array, move: Any, rank: int, unit: float, row: Array) -> None:
    node, age = nodes[move.node], state.iteration - move.undoes
    if move.span > 0:
        slack = node.tail - node.duration - nodes[node.job_after].tail
    else:
        slack = node.head - nodes[node.job_before].head - nodes[node.job_before].duration
    row[0], row[1] = squash(move.estimate - state.makespan, unit), squash(move.estimate - state.best, unit)
    row[2], row[3], row[4], row[5], row[6] = (
        move.estimate < state.best,
        rank / OFFERED,
        1 / (1 + age),
        age < 4,
        age < 12,
    )
    row[7], row[8], row[9] = squash(abs(move.span) - 1, 2), move.span > 0, squash(move.block, 4)
    row[10], row[11], row[12] = squash(node.duration, unit), squash(slack, 2 * unit), node.head / max(state.makespan, 1)
