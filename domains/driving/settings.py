"""A road task's layout, traffic, observation and actions."""

import json
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from rlapps import Array, InputError, Settings, read_text, setting

START_COLUMNS = ["x", "y", "heading", "speed", "target_speed", "idm_exponent", "lane_change_timer"]
MOST_VEHICLES = {"highway": 10_000, "merge": 16, "intersection": 40, "roundabout": 16}


class ClockSettings(Settings):
    physics_hz: int = setting(15, "Moves of the vehicles", "a second", ge=2, le=1000)
    policy_hz: int = setting(1, "Decisions", "a second", ge=1, le=1000)

    @model_validator(mode="after")
    def _whole_moves(self) -> Self:
        if self.physics_hz % self.policy_hz:
            raise ValueError(f"physics_hz ({self.physics_hz}) must be a multiple of policy_hz ({self.policy_hz})")
        return self


class DrivingSettings(ClockSettings):
    task: Literal["highway", "merge", "intersection", "roundabout"] = setting("highway", "The road and its reward")
    file: Path | None = setting(None, "The highway's start states to test on, as JSON")
    duration: float = setting(40, "An episode's longest time", "seconds", gt=0, le=100_000)
    lanes: int = setting(4, "Of the highway", ge=1, le=20)
    vehicles: int = setting(50, "Other vehicles; at the intersection, attempts to place one", ge=0, le=10_000)
    density: float = setting(1, "Multiplies the highway's traffic, and the intersection's arrivals", gt=0, le=3)
    ego_spacing: float = setting(2, "Scales where the ego starts on the highway", gt=0, le=100)
    aggressive: float = setting(0, "The share of drivers who are faster, follow closer and cut in", ge=0, le=1)
    cautious: float = setting(0, "The share who are slower, keep further back and make room", ge=0, le=1)
    traffic_crashes: bool = setting(True, "Other vehicles can also crash into each other")
    actions: Literal["manoeuvres", "continuous"] = setting(
        "manoeuvres", "Left, idle, right, faster and slower; or throttle and steering, each from -1 to 1"
    )
    observation: tuple[Literal["kinematics", "ttc", "grid", "image"], ...] = setting(
        ("kinematics",), "What is seen; several make one flat vector", min_length=1
    )
    observed: int = setting(5, "Rows of kinematics: the ego, and the nearest others", ge=1, le=200)
    horizon: float = setting(10, "How far times to collision look ahead", "seconds", gt=0, le=60)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.aggressive + self.cautious > 1:
            raise ValueError("aggressive and cautious add up to more than 1")
        if self.vehicles > MOST_VEHICLES[self.task]:
            raise ValueError(f"the {self.task} has room for {MOST_VEHICLES[self.task]} vehicles, not {self.vehicles}")
        if "image" in self.observation and len(self.observation) > 1:
            raise ValueError("an image cannot be combined with another observation")
        if self.file and self.task != "highway":
            raise ValueError("a file of start states is for the highway only")
        return self

    @cached_property
    def starts(self) -> Array:
        """(episodes, vehicles, columns), padded with NaN."""
        if not self.file:
            return np.zeros((0, 0, len(START_COLUMNS)))
        text = read_text(self.file, limit_mb=64)
        try:
            written = json.loads(text)
            columns = [written.get("vehicle_columns", START_COLUMNS).index(name) for name in START_COLUMNS]
            episodes = [np.array(episode["vehicles"], float)[:, columns] for episode in written["episodes"]]
            if not all(np.isfinite(one).all() and len(one) <= MOST_VEHICLES["highway"] for one in episodes):
                raise ValueError("a value is missing, or there are too many vehicles")
            starts = np.full((len(episodes), max(map(len, episodes)), len(columns)), np.nan)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.file} must be JSON whose `episodes` each have `vehicles`, with the columns "
                f"{', '.join(START_COLUMNS)}: {error}."
            ) from None
        for row, vehicles in zip(starts, episodes, strict=True):
            row[: len(vehicles)] = vehicles
        return starts
