"""The building, its traffic and what waiting costs."""

from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from rlapps import Settings, setting

from .readers import read_traffic
from .traffic import Traffic, down_peak, steady


class BuildingSettings(Settings):
    file: Path | None = setting(None, "An arrival table or a passenger log, in place of the built-in traffic")
    floors: int = setting(10, "Floors; the first is the lobby", ge=2, le=200)
    cars: int = setting(4, "Cars", ge=1, le=32)
    capacity: int = setting(20, "What a car holds", "people", ge=1, le=200)
    floor_time: float = setting(1.45, "To pass one floor at full speed", "seconds", gt=0, le=60)
    stop_time: float = setting(7.19, "To brake, open, shut and speed up again", "seconds", gt=0, le=120)
    turn_time: float = setting(1, "Added when a car reverses", "seconds", ge=0, le=60)
    transfer_time: float = setting(1, "One person's mean time to get in or out", "seconds", ge=0, le=60)
    transfers_vary: bool = setting(True, "That time is Erlang of order 20, within 0.6 to 6 times its mean")
    load: float = setting(1, "Multiplies the arrival rates; a log is replayed as it is", gt=0, le=100)
    overtime: float = setting(
        1800, "After the last arrival, the time until people are stranded", "seconds", gt=0, le=86_400
    )
    cost: Literal["wait", "squared", "cubed"] = setting(
        "squared", "What each person costs: the wait, its square, or a third of its cube"
    )
    riding_cost: float = setting(0, "The cost of one person's second in a car", ge=0)

    @cached_property
    def traffic(self) -> Traffic:
        return (read_traffic(self.file, self.floors) if self.file else self._built_in()).scaled(self.load)

    def _built_in(self) -> Traffic:
        raise NotImplementedError


class DownPeakSettings(BuildingSettings):
    up_per_minute: float = setting(0, "People who arrive at the lobby", "people a minute", ge=0, le=1000)
    interfloor: float = setting(0, "Trips to a lower floor, as a share of those to the lobby", ge=0, le=10)

    def _built_in(self) -> Traffic:
        return down_peak(self.floors, self.up_per_minute, self.interfloor)


class AssignmentSettings(BuildingSettings):
    people_per_hour: float = setting(900, "Arrivals in the whole building", "people an hour", gt=0, le=100_000)
    incoming: float = setting(0.45, "The share of trips that start at the lobby", ge=0, le=1)
    outgoing: float = setting(0.45, "The share that end there; the rest are between upper floors", ge=0, le=1)
    destination_control: bool = setting(False, "Each person enters a destination in the hall, and is told a car")
    homing: float = setting(0.25, "The share of the cars that return to the lobby when idle", ge=0, le=1)

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if self.incoming + self.outgoing > 1 + 1e-9:
            raise ValueError("incoming and outgoing add up to more than 1")
        return self

    def _built_in(self) -> Traffic:
        return steady(self.floors, self.people_per_hour, self.incoming, self.outgoing)
