"""The road tasks as a batch."""

import math
from typing import Any

import numpy as np

from rlapps import Array, Episodes, Kernel, Spaces

from . import kernel, roads, sensors, tasks, traffic
from .settings import DrivingSettings
from .vehicles import VEHICLE

SPEEDS = {
    "highway": (20, 5),
    "merge": (20, 5),
    "intersection": (0, 4.5),
    "roundabout": (0, 8),
}  # the least, and the step
COLUMNS = ("presence", "x", "y", "vx", "vy", "cos", "sin")
NO_MANOEUVRES, NO_CONTROLS = np.zeros(0, np.int64), np.zeros((0, 2), np.float32)


def _layout(kind: str, settings: DrivingSettings) -> tuple[tuple[int, ...], list[str]]:
    """An observation's shape, and its fields' names."""
    if kind == "kinematics":
        columns = COLUMNS[: 5 if settings.task in ("highway", "merge") else 7]
        return (settings.observed, len(columns)), [
            f"{name}_{row}" for row in range(settings.observed) for name in columns
        ]
    shape = {"ttc": (3, 3, sensors.BINS), "grid": sensors.GRID_SHAPE, "image": sensors.IMAGE_SHAPE}[kind]
    return shape, [] if kind == "image" else ["_".join([kind, *map(str, cell)]) for cell in np.ndindex(shape)]


class Driving(Kernel):
    objectives: tuple[str, ...] = ("distance", "safety")
    action_names = ("left", "idle", "right", "faster", "slower")
    controlled = 1

    def __init__(self, settings: DrivingSettings, size: int, episodes: Episodes) -> None:
        self.settings, layouts = settings, {kind: _layout(kind, settings) for kind in settings.observation}
        fields, self.continuous = (
            [name for _, names in layouts.values() for name in names],
            settings.actions == "continuous",
        )
        spaces = Spaces.continuous(fields, (-1, -1), (1, 1)) if self.continuous else Spaces.discrete(fields, 5)
        if len(layouts) == 1:
            spaces = spaces.shaped(layouts[settings.observation[0]][0], pixels="image" in layouts)
        super().__init__(self.arrange(spaces), size)

        self.network = roads.highway(settings.lanes) if settings.task == "highway" else getattr(roads, settings.task)()
        substeps, steps = (
            settings.physics_hz // settings.policy_hz,
            math.ceil(settings.duration * settings.policy_hz - 1e-9),
        )
        task = (
            tasks.TASKS.index(settings.task), settings.vehicles, substeps, steps, 1 / settings.physics_hz,
            settings.density, settings.ego_spacing, settings.aggressive, settings.cautious, *SPEEDS[settings.task],
            self.controlled, self.continuous, settings.traffic_crashes,
        )  # fmt: skip
        styles = traffic.styles(7, 6, 3) if settings.task == "intersection" else traffic.styles(10, 3, 5)
        self.world = np.array([task], tasks.TASK), self.network.roads, self.network.routes, styles
        arrivals = min(int(settings.duration), 60) if settings.task == "intersection" else 0
        room = max(settings.vehicles + 2 + arrivals, settings.starts.shape[1])
        self.trips, self.cars, self.orders = (
            np.zeros(size, tasks.TRIP),
            np.zeros((size, room), VEHICLE),
            np.zeros((size, room), np.int32),
        )
        self.state = (self.trips, self.cars, self.orders)

        self._sensors: list[tuple[Any, tuple[Any, ...]]] = []
        first = 0
        for kind, (shape, _) in layouts.items() if self.controlled == 1 else ():
            out = self.observation.context[:, first : (first := first + math.prod(shape))].reshape(size, *shape)
            sense = {
                "kinematics": sensors.kinematics,
                "ttc": sensors.collision_times,
                "grid": sensors.occupancy,
                "image": sensors.image,
            }[kind]
            reach = (settings.observed - 1, settings.horizon) if kind == "ttc" else ()
            self._sensors.append((sense, (self.world, self.trips, self.cars, *reach, out)))

    def arrange(self, spaces: Spaces) -> Spaces:
        return spaces

    def reward_parts(self) -> Array:
        crashed = self.cars["crashed"][:, 0]
        return np.column_stack([self.cars["speed"][:, 0] * self.elapsed / 1000, -1.0 * crashed])  # kilometres, crashes

    def start(self, rows: Array, episodes: Episodes) -> None:
        listed = episodes.split == "test" and self.settings.file
        kernel.start(
            rows, self.keys, self.settings.starts[episodes.numbers if listed else slice(0)], self.world, *self.state
        )
        self._observe(rows)

    def advance(self, actions: Array) -> None:
        manoeuvres, controls = (NO_MANOEUVRES, actions) if self.continuous else (actions, NO_CONTROLS)
        kernel.advance(manoeuvres, controls, self.keys, self.status, self.world, *self.state)
        self._observe(self.live.nonzero()[0])

    def _observe(self, rows: Array) -> None:
        for sense, arguments in self._sensors:
            sense(rows, *arguments)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        trips, has_goal = self.trips[rows], self.settings.task in ("intersection", "roundabout")
        return {
            "crashed": self.cars["crashed"][rows, 0].astype(float),
            "success": trips["arrived"].astype(float) if has_goal else np.full(len(rows), np.nan),
            "speed": trips["speeds"] / trips["steps"],
            "lane_changes": trips["lane_changes"].astype(float),
            "jerk": trips["jerks"] / trips["steps"],
        }

    def series(self) -> dict[str, Array]:
        return {"Speed (m/s)": self.cars["speed"][:, 0]}
