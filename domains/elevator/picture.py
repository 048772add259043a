"""A time-space diagram."""

from collections.abc import Mapping
from typing import Any

import numpy as np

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
