"""What differs between the road tasks, compiled: who starts where, who arrives later, and the reward."""

import math
from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit, normal, record_type, uniform

from .roads import LANE_WIDTH, RAMP_END, STRAIGHT_ON
from .traffic import AGGRESSIVE, CAUTIOUS, NORMAL
from .vehicles import pose, put

HIGHWAY, MERGE, INTERSECTION, ROUNDABOUT = range(4)
TASKS = ("highway", "merge", "intersection", "roundabout")
LANES, PLACES, SPEEDS, EXPONENTS, STYLES, ARRIVALS, ARMS, TURNS = range(8)  # outside sources, indexed by vehicle
LEFT, IDLE, RIGHT, FASTER, SLOWER = range(5)
ARM_ROADS = {INTERSECTION: 5, ROUNDABOUT: 6}  # roads are listed arm by arm, from its way in
INTERSECTION_ROADS, ROUNDABOUT_ROADS = ARM_ROADS.values()
WEST_EXIT, NORTH_EXIT = INTERSECTION_ROADS + 1, 2 * ROUNDABOUT_ROADS + 3
WARM_UP = 3  # seconds that an intersection's traffic moves before the episode

# The settings, as one record.
TASK = record_type(
    kind=np.int64, vehicles=np.int64, substeps=np.int64, steps=np.int64, dt=np.float64, density=np.float64,
    ego_spacing=np.float64, aggressive=np.float64, cautious=np.float64, slowest=np.float64, speed_step=np.float64,
    controlled=np.int64, continuous=np.bool_, among_traffic=np.bool_,
)  # fmt: skip
# One episode's counters. `spawned` counts attempts, and so indexes the outside sources.
TRIP = record_type(
    count=np.int64, spawned=np.int64, ticks=np.int64, steps=np.int64, lane_changes=np.int64, speeds=np.float64,
    jerks=np.float64, acceleration=np.float64, arrived=np.bool_,
)  # fmt: skip


@jit
def _between(low: float, high: float, key: Any, source: int, index: int) -> float:
    return low + (high - low) * uniform(key, source, index)


@lean_jit
def add(
    trip: Any,
    cars: Array,
    order: Array,
    roads: Array,
    road: int,
    lane: int,
    along: float,
    speed: float,
    destination: int,
) -> Any:
    car, (x, y, _, _) = cars[trip.count], pose(roads[road], along, lane * LANE_WIDTH)
    put(car, x, y, roads[road].heading + along * roads[road].curvature, speed)
    car.road, car.lane, car.target_lane, car.along, car.lateral = road, lane, lane, along, lane * LANE_WIDTH
    car.target_speed, car.destination, car.timer, car.exponent, car.style = (
        speed,
        destination,
        (x + y) * math.pi % 1,
        4,
        NORMAL,
    )
    order[trip.count], trip.count = trip.count, trip.count + 1
    return car


@jit
def _give_character(car: Any, task: Any, key: Any, number: int) -> None:
    draw, car.exponent = uniform(key, STYLES, number), _between(3.5, 4.5, key, EXPONENTS, number)
    car.style = AGGRESSIVE if draw < task.aggressive else CAUTIOUS if draw < task.aggressive + task.cautious else NORMAL


@lean_jit
def populate(task: Any, trip: Any, key: Any, cars: Array, order: Array, roads: Array) -> None:
    """Vehicle 0 is the ego."""
    if task.kind == HIGHWAY:
        lanes, along = roads[0].lanes, 0.0
        for number in range(task.vehicles + 1):
            speed = _between(21, 24, key, SPEEDS, number) if number >= task.controlled else 25.0
            spacing = (1 / task.density if number else task.ego_spacing) * (12 + speed) * math.exp(-lanes / 8)
            along += spacing * (_between(0.9, 1.1, key, PLACES, number) + 3 * (number == 0))
            add(trip, cars, order, roads, 0, int(lanes * uniform(key, LANES, number)), along, speed, STRAIGHT_ON)
    elif task.kind == MERGE:
        add(trip, cars, order, roads, 0, 1, 30.0, 30.0, STRAIGHT_ON)
        add(trip, cars, order, roads, 0, 2, RAMP_END, 0.0, STRAIGHT_ON).fixed = True
        for number in range(task.vehicles):
            if number % 4 == 0:  # a quarter come up the ramp
                road, lane, along, speed = 1, 0, 110.0 - 8 * (number % 16), 20.0
            else:
                road, lane, speed = 0, int(2 * uniform(key, LANES, number)), 30.0 + _between(-1, 1, key, SPEEDS, number)
                along = 5.0 if number == 3 else 50.0 + 20 * number
            add(trip, cars, order, roads, road, lane, along + _between(-5, 5, key, PLACES, number), speed, STRAIGHT_ON)
    elif task.kind == INTERSECTION:
        add(
            trip, cars, order, roads, 0, 0, 65 + 5 * normal(key, PLACES, 0), 0.0, 1
        )  # it waits there through the warm-up
        trip.spawned = 1
        for attempt in range(task.vehicles):
            spawn(task, trip, key, cars, order, roads, 5 + 70 * attempt / task.vehicles)
    else:
        add(trip, cars, order, roads, 0, 0, 92.0, 8.0, 2)
        for number in range(1, task.vehicles + 1):
            # Each has a twelfth of the circle, or after those a place on an arm, to itself.
            place, lane = (number * 5) % 16, int(2 * uniform(key, LANES, number))
            arm, speed = place % 4, 14 + 2 * normal(key, SPEEDS, number)
            road, share = ROUNDABOUT_ROADS * arm + 4 + place // 4 % 2, uniform(key, PLACES, number)
            along = roads[road].length * (0.3 + 0.4 * share)
            if place >= 8:
                road, lane, along = (
                    ROUNDABOUT_ROADS * max(arm, 1),
                    0,
                    30 + 25 * (place // 4 - 2) + 15 * share + 50 * (arm == 0),
                )
            add(
                trip, cars, order, roads, road, lane, along, speed, int(4 * uniform(key, TURNS, number))
            ).target_speed = 16
    for number in range(1, trip.count * (task.kind != INTERSECTION)):
        _give_character(cars[number], task, key, number)
    if task.kind == ROUNDABOUT:
        cars[0].target_speed = 8


@lean_jit
def spawn(task: Any, trip: Any, key: Any, cars: Array, order: Array, roads: Array, along: float) -> None:
    """One attempt to bring a vehicle to the intersection."""
    number, trip.spawned = trip.spawned, trip.spawned + 1
    arm, speed = int(4 * uniform(key, ARMS, number)), 8 + normal(key, SPEEDS, number)
    x, y, _, _ = pose(roads[INTERSECTION_ROADS * arm], along, 0.0)
    free = uniform(key, ARRIVALS, number) < 0.6 * task.density and trip.count < len(cars)
    for index in range(trip.count):
        free &= (cars[index].x - x) ** 2 + (cars[index].y - y) ** 2 > 15**2
    if free:
        destination = (arm + 1 + int(3 * uniform(key, TURNS, number))) % 4
        _give_character(
            add(trip, cars, order, roads, INTERSECTION_ROADS * arm, 0, along, speed, destination), task, key, number
        )


@lean_jit
def score(task: Any, trip: Any, cars: Array, roads: Array, manoeuvre: int) -> tuple[float, bool]:
    """A decision's reward, and whether the episode ends."""
    ego, road = cars[0], roads[cars[0].road]
    on_road = -LANE_WIDTH / 2 <= ego.lateral <= (road.open - 0.5) * LANE_WIDTH
    heading = road.heading + road.curvature * ego.along
    forward = ego.speed * (math.cos(ego.heading - heading) if heading else ego.cos)
    lane, turned = ego.lane if task.continuous else ego.target_lane, manoeuvre in (LEFT, RIGHT)
    if task.kind == HIGHWAY:
        reward = (
            1 - ego.crashed + 0.1 * lane / max(road.lanes - 1, 1) + 0.4 * min(max((forward - 20) / 10, 0.0), 1.0)
        ) / 1.5
    elif task.kind == MERGE:
        held_up = 0.0
        for index in range(1, trip.count):
            if cars[index].road == 0 and cars[index].lane == 2 and not cars[index].fixed:
                held_up += max(1 - cars[index].speed / road.limit, 0.0)
        reward = (
            1.5
            - ego.crashed
            + 0.1 * min(lane, 1)
            + 0.2 * min((forward - 20) / 10, 1.0)
            - 0.05 * turned
            - 0.5 * min(held_up, 1.0)
        ) / 1.8
    elif task.kind == INTERSECTION:
        trip.arrived = ego.road == WEST_EXIT and ego.along >= 25 and on_road and not ego.crashed
        reward = 1.0 if trip.arrived else on_road * min(max((forward - 7) / 2, 0.0), 1.0) - 5 * ego.crashed
        return reward, ego.crashed or trip.arrived
    else:
        trip.arrived = ego.road == NORTH_EXIT and on_road and not ego.crashed
        return on_road * min(forward / road.limit, 1.0) - 0.05 * turned - 5 * ego.crashed, ego.crashed
    # The manoeuvres never go below 20 m/s. With a throttle, standing still must not pay.
    return on_road * reward * (min(max(forward / 20, 0.0), 1.0) if task.continuous else 1.0), ego.crashed
