"""A time-space diagram, and the shafts at one moment."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .layout import HALTED, QUEUE

WINDOW = 300  # seconds


def time_space_diagram(axes: Any, tables: Mapping[str, Any]) -> None:
    cars, people = tables["cars"], tables["passengers"]
    arrivals = people.arrival.to_numpy()
    first = arrivals[np.argmax(np.searchsorted(arrivals, arrivals + WINDOW) - np.arange(len(arrivals)))]
    boarded = people.boarded.fillna(first + WINDOW)
    axes.hlines(people.origin + 0.12, arrivals / 60, boarded / 60, color="black", alpha=0.2, linewidth=3)
    for _, path in cars.groupby("car"):
        axes.plot(path.time / 60, path.floor, linewidth=1.2)
    axes.set_xlim(first / 60, (first + WINDOW) / 60)
    axes.set(xlabel="Minutes (the busiest five); a line for each car, and grey where people wait", ylabel="Floor")
    axes.yaxis.get_major_locator().set_params(integer=True)


def shafts(axes: Any, building: Any, row: int) -> None:
    for car in building.cars:
        marker = "s" if car.state[HALTED] else "^" if car.heading > 0 else "v"
        axes.plot(
            car.number + 1,
            car.floor + 1,
            marker,
            markersize=min(20, 200 / building.settings.floors + 6),
            color="#56B4E9",
        )
        axes.text(car.number + 1, car.floor + 1, car.load, ha="center", va="center")
    waiting = building.halls[QUEUE].sum(0)
    axes.barh(np.arange(len(waiting)) + 1, -waiting.clip(max=20) / 10, color="#E69F00")
    for floor in np.flatnonzero(waiting):
        axes.text(0.05, floor + 1, int(waiting[floor]), va="center")
    axes.set(
        xlim=(-2, len(building.cars) + 0.5), ylim=(0.3, len(waiting) + 0.7), xticks=range(1, len(building.cars) + 1)
    )
    axes.set(xlabel="People waiting, and the cars with their loads", ylabel="Floor")
    axes.yaxis.get_major_locator().set_params(integer=True)
