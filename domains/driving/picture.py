"""The road and its vehicles from above."""

from typing import Any

import numpy as np

from rlapps import Array

from .parking import BAY_WIDTH, BAYS, HALF_LENGTH, HALF_WIDTH, bay
from .roads import LANE_WIDTH, RAMP_END
from .vehicles import LENGTH, WIDTH, pose

EGO, TRAFFIC, CRASHED, ASPHALT = "#E69F00", "#56B4E9", "#D55E00", "0.35"
CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])


def _outline(x: float, y: float, heading: float, length: float, width: float) -> Array:
    corners = x + 1j * y + np.exp(1j * heading) * (CORNERS.real * length + 1j * CORNERS.imag * width) / 2
    return np.column_stack([corners.real, corners.imag])


def _draw(axes: Any, cars: Array, view: tuple[float, float, float, float], controlled: int = 1) -> None:
    from matplotlib.collections import PolyCollection  # only pictures need it

    colours = [
        CRASHED if car.crashed else "black" if car.fixed else TRAFFIC if index >= controlled else EGO
        for index, car in enumerate(cars)
    ]
    outlines = [_outline(car.x, car.y, car.heading, LENGTH, WIDTH) for car in cars]
    axes.add_collection(PolyCollection(outlines, facecolors=colours, edgecolors="white", linewidths=0.5, zorder=3))
    axes.set(xlim=view[:2], ylim=view[:1:-1], aspect="equal", xticks=[], yticks=[], xlabel=f"{cars[0].speed:.1f} m/s")


def birds_eye(axes: Any, simulator: Any, row: int) -> None:
    cars = simulator.cars[row, : simulator.trips[row].count]
    straight, x = simulator.settings.task in ("highway", "merge"), cars[0].x
    for road in simulator.network.roads:
        for lane in range(road.lanes):
            first, last = (
                (230, RAMP_END) if lane >= road.open else (x - 50, x + 100) if road.length > 1e6 else (0, road.length)
            )
            along = np.linspace(first, last, 2 if not road.curvature else 16)
            left, right = (
                np.array([pose(road, at, (lane + side) * LANE_WIDTH)[:2] for at in along]) for side in (-0.5, 0.5)
            )
            axes.fill(*np.concatenate([left, right[::-1]]).T, color=ASPHALT, linewidth=0.3)
            if lane:
                axes.plot(*left.T, color="white", linewidth=0.6)
    middle = (simulator.network.roads[0].lanes - 1) * LANE_WIDTH / 2
    _draw(
        axes, cars, (x - 30, x + 90, middle - 25, middle + 25) if straight else (-70, 70, -55, 55), simulator.controlled
    )


def car_park(axes: Any, simulator: Any, row: int) -> None:
    axes.set_facecolor(ASPHALT)
    for number in range(2 * BAYS):
        goal = number == simulator.lots[row].goal
        axes.fill(
            *_outline(*bay(number), 2 * BAY_WIDTH, BAY_WIDTH).T,
            facecolor="#009E73" if goal else "none",
            edgecolor="white",
            linewidth=0.6,
        )
    _draw(axes, simulator.cars[row], (-HALF_LENGTH, HALF_LENGTH, -HALF_WIDTH, HALF_WIDTH))
