"""One decision of a road task, compiled. `world` is the task's record, the roads, their routes and the styles."""

import math
from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit

from .roads import LANE_WIDTH, STRAIGHT_ON
from .tasks import FASTER, HIGHWAY, IDLE, INTERSECTION, LEFT, MERGE, RIGHT, SLOWER, WARM_UP, add, populate, score, spawn
from .traffic import GLANCES, drive, find_crashes, give_way, sort
from .vehicles import CONTROL_ACCELERATION, CONTROL_STEERING, SPEED_TIME, locate, put, slip_of, steer


@jit
def targets_after(manoeuvre: int, task: Any, ego: Any, road: Any) -> tuple[float, int]:
    """The target speed and lane. A manoeuvre that is impossible changes neither."""
    speed, lane = ego.target_speed, ego.target_lane
    if manoeuvre in (FASTER, SLOWER):
        level = min(max(round((ego.speed - task.slowest) / task.speed_step), 0), 2) + (1 if manoeuvre == FASTER else -1)
        speed = task.slowest + task.speed_step * min(max(level, 0), 2)
    elif manoeuvre in (LEFT, RIGHT):
        wanted = min(max(lane + manoeuvre - IDLE, 0), road.open - 1)
        lane = wanted if abs(ego.lateral - wanted * LANE_WIDTH) <= 2 * LANE_WIDTH else lane
    return speed, lane


@jit
def _crashing(task: Any, trip: Any) -> int:
    return trip.count if task.among_traffic else task.controlled


@lean_jit
def _run(
    task: Any, trip: Any, cars: Array, order: Array, roads: Array, routes: Array, styles: Array, paths: Array
) -> None:
    glance_every = max(round(0.5 / task.dt), 1)
    for _ in range(task.substeps):
        if task.kind > MERGE and trip.ticks % glance_every == 0:
            give_way(cars, trip.count, roads, routes, paths)
        for index in range(0 if task.continuous else task.controlled):
            ego = cars[index]
            ego.acceleration = (ego.target_speed - ego.speed) / SPEED_TIME
            steer(ego, roads[ego.road])
        drive(cars, order, trip.count, roads, routes, styles, task.controlled, task.dt)
        find_crashes(cars, order, trip.count, task.kind == HIGHWAY, _crashing(task, trip), task.dt)
        trip.ticks += 1


@jit
def _load(trip: Any, start: Array, cars: Array, order: Array, roads: Array, routes: Array) -> None:
    for x, y, heading, speed, target_speed, exponent, timer in start[~np.isnan(start[:, 0])]:
        car = add(trip, cars, order, roads, 0, 0, x, speed, STRAIGHT_ON)
        put(car, x, y, heading, speed)
        locate(car, roads, routes)
        car.target_lane, car.target_speed, car.exponent, car.timer = car.lane, target_speed, exponent, timer


@jit
def start(rows: Array, keys: Array, starts: Array, world: Any, trips: Array, all_cars: Array, orders: Array) -> None:
    """`starts` has each row's vehicles, padded with NaN; or nothing, if they are drawn."""
    tasks, roads, routes, styles = world
    task, paths = tasks[0], np.empty((all_cars.shape[1] * (tasks[0].kind > MERGE), GLANCES, 4))
    for index, row in enumerate(rows):
        trip, cars, order = trips[row], all_cars[row], orders[row]
        trip.count = trip.spawned = trip.ticks = trip.steps = trip.lane_changes = 0
        trip.speeds = trip.jerks = trip.acceleration = 0
        trip.arrived = False
        if len(starts):
            _load(trip, starts[index], cars, order, roads, routes)
        else:
            populate(task, trip, keys[row], cars, order, roads)
        sort(cars, order, trip.count)
        find_crashes(cars, order, trip.count, task.kind == HIGHWAY, _crashing(task, trip), task.dt)
        if task.kind == INTERSECTION:
            for _ in range(round(WARM_UP / (task.dt * task.substeps))):
                _run(task, trip, cars, order, roads, routes, styles, paths)
            cars[0].speed, cars[0].target_speed = 10, 9


@jit
def advance(
    manoeuvres: Array,
    controls: Array,
    keys: Array,
    status: Array,
    world: Any,
    trips: Array,
    all_cars: Array,
    orders: Array,
) -> None:
    tasks, roads, routes, styles = world
    task, paths = tasks[0], np.empty((all_cars.shape[1] * (tasks[0].kind > MERGE), GLANCES, 4))
    period = task.dt * task.substeps
    for row in range(len(status)):
        if not status[row].live:
            continue
        trip, cars, order = trips[row], all_cars[row], orders[row]
        ego, manoeuvre = cars[0], IDLE if task.continuous else manoeuvres[row]
        speed, lane, road = ego.speed, ego.lane, ego.road
        if task.continuous:
            ego.acceleration, ego.slip = (
                controls[row, 0] * CONTROL_ACCELERATION,
                slip_of(controls[row, 1] * CONTROL_STEERING),
            )
        else:
            ego.target_speed, ego.target_lane = targets_after(manoeuvre, task, ego, roads[ego.road])
        _run(task, trip, cars, order, roads, routes, styles, paths)
        if task.continuous:
            ego.target_lane = min(ego.lane, roads[ego.road].open - 1)
        while task.kind == INTERSECTION and trip.spawned - task.vehicles <= math.floor((trip.steps + 1) * period):
            spawn(task, trip, keys[row], cars, order, roads, 5.0)
            sort(cars, order, trip.count)
        acceleration = (ego.speed - speed) / period
        trip.steps, trip.speeds = trip.steps + 1, trip.speeds + ego.speed
        trip.jerks, trip.acceleration = trip.jerks + abs(acceleration - trip.acceleration) / period, acceleration
        trip.lane_changes += abs(ego.lane - lane) * (roads[road].lanes == roads[ego.road].lanes)
        reward, status[row].terminated = score(task, trip, cars, roads, manoeuvre)
        status[row].reward, status[row].elapsed, status[row].truncated = reward, period, trip.steps >= task.steps


@jit
def advance_platoon(
    manoeuvres: Array, status: Array, world: Any, trips: Array, all_cars: Array, orders: Array, rewards: Array
) -> None:
    """A car that has crashed stays on the road, and earns nothing more. `trip.steps` counts the cars' decisions."""
    tasks, roads, routes, styles = world
    task, driving = tasks[0], np.zeros(tasks[0].controlled, np.bool_)
    for row in range(len(status)):
        if not status[row].live:
            continue
        record, trip, cars = status[row], trips[row], all_cars[row]
        for member in range(task.controlled):
            car, driving[member] = cars[member], not cars[member].crashed
            car.target_speed, car.target_lane = targets_after(manoeuvres[row, member], task, car, roads[car.road])
        _run(task, trip, cars, orders[row], roads, routes, styles, np.empty((0, GLANCES, 4)))
        record.terminated = True
        for member in range(task.controlled):
            reward, crashed = score(task, trip, cars[member:], roads, manoeuvres[row, member])
            rewards[row, member], record.terminated = reward * driving[member], record.terminated and crashed
            record.reward += rewards[row, member] / task.controlled
            trip.steps, trip.speeds = trip.steps + driving[member], trip.speeds + cars[member].speed * driving[member]
        record.elapsed, record.truncated = task.dt * task.substeps, record.steps >= task.steps and not record.terminated
