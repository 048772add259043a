"""An office after Toro Icarte et al. (2018), whose task is a reward machine. One courier serves it, or a team."""

from functools import cached_property
from typing import Any

import numpy as np

from rlapps import Array, Domain, Episodes, Fields, Kernel, Metric, RewardMachine, Settings, Spaces, batched, setting

WIDTH, HEIGHT, START = 12, 9, (2, 1)
PLACES = {
    "coffee": [(8, 2), (3, 6)],
    "mail": [(7, 4)],
    "office": [(4, 4)],
    "plant": [(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)],
    "a": [(1, 1)],
    "b": [(1, 7)],
    "c": [(10, 7)],
    "d": [(10, 1)],
}
DELIVERY = (
    {"state": "*", "on": ["plant"], "to": "broken"},
    {"state": "empty", "on": ["coffee", "mail"], "to": "both"},
    {"state": "empty", "on": ["coffee"], "to": "coffee"},
    {"state": "empty", "on": ["mail"], "to": "mail"},
    {"state": "coffee", "on": ["mail"], "to": "both"},
    {"state": "mail", "on": ["coffee"], "to": "both"},
    {"state": "both", "on": ["office"], "to": "delivered", "reward": 1},
)


def _moved(x: int, y: int, across: int, up: int) -> int:
    """The rooms are 3 x 3, with doors in the middles of some walls."""
    inside = 0 <= x + across < WIDTH and 0 <= y + up < HEIGHT
    same_room = ((x + across) // 3, (y + up) // 3) == (x // 3, y // 3)
    door = y in (1, 7) if across else x in (1, 10) or (x in (4, 7) and y > 3)
    return (x + across) * HEIGHT + y + up if inside and (same_room or door) else x * HEIGHT + y


MOVES = np.array(
    [[_moved(x, y, *way) for way in ((0, 1), (1, 0), (0, -1), (-1, 0))] for x, y in np.ndindex(WIDTH, HEIGHT)]
)
EVENTS = np.array(
    [sum((cell in own) << bit for bit, own in enumerate(PLACES.values())) for cell in np.ndindex(WIDTH, HEIGHT)]
)


class OfficeSettings(Settings):
    machine: tuple[dict[str, Any], ...] = setting(DELIVERY, "The task: transitions with state, on, to and reward")
    couriers: int = setting(1, "An event counts if any of them causes it", ge=1, le=2)
    horizon: int = setting(200, "An episode is cut short after this", "steps", ge=1, le=100_000)

    @cached_property
    def task(self) -> RewardMachine:
        return RewardMachine(self.machine, list(PLACES))

    @cached_property
    def plan(self) -> Array:
        """The best joint action in each machine state and joint place, by value iteration."""
        task, shape = self.task, [len(MOVES)] * self.couriers
        places, actions = (
            np.indices(shape).reshape(self.couriers, -1, 1),
            np.indices([4] * self.couriers).reshape(self.couriers, 1, -1),
        )
        moved = MOVES[places, actions]
        reached, events = np.ravel_multi_index(tuple(moved), shape), np.bitwise_or.reduce(EVENTS[moved])
        values, active = np.zeros((len(task.states), len(reached))), ~task.final
        later, rewards = task.following[active][:, events] * len(reached) + reached, task.rewards[active][:, events]
        for _ in range(self.horizon):
            worth = rewards + 0.95 * values.take(later)
            if np.array_equal(best := worth.max(2), values[active]):
                break
            values[active] = best
        return worth.argmax(2)


class Office(Kernel):
    action_names = ("up", "right", "down", "left")

    def __init__(self, settings: OfficeSettings, size: int, episodes: Episodes) -> None:
        own = Spaces.finite({"x": WIDTH, "y": HEIGHT, "machine": len(settings.task.states)}, 4)
        super().__init__(own if settings.couriers == 1 else Spaces.team(settings.couriers, own), size)
        self.settings, self.machine, self.events = settings, settings.task, np.zeros(size, np.int64)
        self.fields = self.observation.context[:, None] if settings.couriers == 1 else self.observation.candidates

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.fields[rows] = (*START, 0)

    def advance(self, actions: Array) -> None:
        (rows,), task = self.live.nonzero(), self.settings.task
        x, y, stages = np.moveaxis(self.fields[rows].astype(np.int64), 2, 0)
        cells = MOVES[x * HEIGHT + y, actions[rows].reshape(x.shape)]
        entry = stages[:, 0], np.bitwise_or.reduce(EVENTS[cells], axis=1)
        self.fields[rows] = np.stack([*np.divmod(cells, HEIGHT), 0 * cells + task.following[entry][:, None]], axis=2)
        self.events[rows], self.reward[rows], self.terminated[rows] = (
            entry[1],
            task.rewards[entry],
            task.final[task.following[entry]],
        )
        self.truncated[:] = self.live & ~self.terminated & (self.status["steps"] >= self.settings.horizon)
        self.member_rewards[:] = self.reward[:, None]

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        """An episode that earns nothing counts as the whole horizon."""
        earned, steps = self.status["total"][rows], self.status["steps"][rows]
        return {"time": np.where(earned > 0, steps, self.settings.horizon)}


def draw_office(axes: Any, office: Office, row: int) -> None:
    for cell, (x, y) in enumerate(np.ndindex(WIDTH, HEIGHT)):
        for action, xs, ys in ((0, (-0.5, 0.5), (0.5, 0.5)), (1, (0.5, 0.5), (-0.5, 0.5))):
            if MOVES[cell, action] == cell:
                axes.plot(np.add(x, xs), np.add(y, ys), color="0.3", linewidth=1)
    for name, cells in PLACES.items():
        for x, y in cells:
            axes.text(x, y, name, ha="center", va="center", fontsize=6)
    axes.plot(*office.fields[row, :, :2].T, "o", color="#E69F00", markersize=12, zorder=0)
    stage = office.settings.task.states[int(office.fields[row, 0, 2])]
    axes.set(xlim=(-0.5, WIDTH - 0.5), ylim=(-0.5, HEIGHT - 0.5), aspect="equal", xticks=[], yticks=[], xlabel=stage)


@batched
def shortest_plan(seen: Fields) -> Array:
    """The fastest way to the machine's reward."""
    couriers, cells = seen.settings.couriers, (seen.x * HEIGHT + seen.y).astype(int)
    joint = seen.settings.plan[
        seen.machine[:, 0].astype(int), np.ravel_multi_index(tuple(cells.T), [len(MOVES)] * couriers)
    ]
    return np.column_stack(np.unravel_index(joint, [4] * couriers))


DOMAIN = Domain(
    Office,
    OfficeSettings,
    [Metric("time", "lower", "steps")],
    {"shortest-plan": shortest_plan},
    privileged={"shortest-plan": "the map and the machine"},
    frame=draw_office,
)
