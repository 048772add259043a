"""The shop, its load and its breakdowns."""

import re
from typing import Literal

from pydantic import field_validator

from rlapps import setting

from ..settings import ShopSettings

DOWNTIME = re.compile(r"(.+):\s*(\d+(?:\.\d+)?)\s*-\s*(\d+(?:\.\d+)?)")


class DynamicSettings(ShopSettings):
    machines: int = setting(10, "Machines; each random job visits them all, in a random order", ge=1, le=200)
    utilisation: float = setting(0.85, "The share of a machine's time that the arriving work needs", gt=0, le=1.5)
    durations: Literal["uniform", "exponential"] = setting(
        "uniform", "Whole numbers from 1 to 49, or exponential of mean 25"
    )
    due_factor: float = setting(
        4, "A job with no due date of its own is due this many times its work after it arrives", ge=0
    )
    warm_up: int = setting(500, "The first jobs of a test, which are not scored", "jobs", ge=0, le=100_000)
    jobs: int = setting(
        2000, "Scored jobs in a test; as many again keep the shop busy after them", "jobs", ge=1, le=100_000
    )
    training_jobs: int = setting(600, "Arrivals in a training episode", "jobs", ge=2, le=100_000)
    time_to_failure: float | None = setting(
        None, "A machine's mean time between breakdowns; by default it has none", gt=0
    )
    time_to_repair: float = setting(50, "A breakdown's mean length; the interrupted operation then resumes", gt=0)
    downtime: tuple[str, ...] = setting((), "Planned stops, each as MACHINE:FROM-TO")

    @field_validator("downtime")
    @classmethod
    def _readable(cls, stops: tuple[str, ...]) -> tuple[str, ...]:
        for stop in stops:
            if not (match := DOWNTIME.fullmatch(stop)) or float(match[2]) >= float(match[3]):
                raise ValueError(f"write each stop as MACHINE:FROM-TO, such as lathe:4-7, not {stop!r}")
        return stops
