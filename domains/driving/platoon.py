"""The highway with several controlled cars. Each sees, earns and crashes as the single one does."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from rlapps import Array, Episodes, Fields, Spaces, batched, setting

from . import kernel, rules, sensors
from .settings import DrivingSettings
from .simulator import Driving
from .tasks import SLOWER


class PlatoonSettings(DrivingSettings):
    cars: int = setting(4, "The controlled ones, which start one behind the other", ge=2, le=16)
    task: Literal["highway"] = setting("highway", "The road and its reward")
    file: None = setting(None, "A platoon takes no start states")
    actions: Literal["manoeuvres"] = setting("manoeuvres", "Left, idle, right, faster and slower")
    observation: tuple[Literal["kinematics"]] = setting(("kinematics",), "What each car sees")


class Platoon(Driving):
    objectives = ()

    def __init__(self, settings: PlatoonSettings, size: int, episodes: Episodes) -> None:
        self.controlled = settings.cars
        super().__init__(
            settings.model_copy(update={"vehicles": settings.vehicles + settings.cars - 1}), size, episodes
        )
        self._seen = np.zeros((size, settings.observed, 5), np.float32)

    def arrange(self, spaces: Spaces) -> Spaces:
        return Spaces.team(self.controlled, spaces)

    def as_each(self) -> Iterator[int]:
        """Each car in turn takes the first place, where sensors and rules look for their own."""
        cars = self.cars.view(np.uint8).reshape(*self.cars.shape, -1)
        for member in range(self.controlled):
            cars[:, [0, member]] = cars[:, [member, 0]]
            yield member
            cars[:, [0, member]] = cars[:, [member, 0]]

    def advance(self, actions: Array) -> None:
        kernel.advance_platoon(
            actions, self.status, self.world, self.trips, self.cars, self.orders, self.member_rewards
        )
        self._observe(self.live.nonzero()[0])

    def _observe(self, rows: Array) -> None:
        for member in self.as_each():
            sensors.kinematics(rows, self.world, self.trips, self.cars, self._seen)
            self.observation.candidates[rows, member] = self._seen[rows].reshape(len(rows), -1)
        self.observation.mask[rows] = ~self.cars["crashed"][rows, : self.controlled]

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        trips = self.trips[rows]
        return {
            "crashed": self.cars["crashed"][rows, : self.controlled].mean(1),
            "speed": trips["speeds"] / trips["steps"],
        }

    def series(self) -> dict[str, Any]:
        return {}


@batched
def slower(seen: Fields) -> int:
    """All brake, down to the lowest target speed."""
    return SLOWER


@batched
def ttc(
    seen: Fields, caution: float = 7.0, patience: float = 2.0, keep_right: float = 0.28, steadiness: float = 0.2
) -> Array:
    """Each car follows the single car's rule of that name."""
    return np.column_stack(
        [rules.ttc(seen, caution, patience, keep_right, steadiness) for _ in seen.simulator.as_each()]
    )
