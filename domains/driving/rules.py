"""Driving rules. Each gives manoeuvres, or throttle and steering, as the scenario's actions are."""

import math
from typing import Any

import numpy as np

from rlapps import Array, Fields, batched, jit, setting

from .kernel import targets_after
from .roads import LANE_WIDTH
from .sensors import BINS, collision_times
from .tasks import FASTER, IDLE, LEFT, RIGHT, SLOWER
from .traffic import NORMAL, choose_lane, follow
from .vehicles import CONTROL_ACCELERATION, CONTROL_STEERING, LENGTH, MOST_SLIP, SPEED_TIME, clip, wrap

MANOEUVRES = {LEFT: (1, 0), IDLE: (1, 1), RIGHT: (1, 2), FASTER: (2, 1), SLOWER: (0, 1)}  # as choices of speed and lane
SPEED_OF, LANE_OF = np.array([MANOEUVRES[manoeuvre] for manoeuvre in range(5)]).T


def _continuous(seen: Fields) -> bool:
    return not seen.action_mask.shape[1]


@batched
def idle(seen: Fields) -> Any:
    """Does nothing."""
    return (0.0, 0.0) if _continuous(seen) else IDLE


@batched
def slower(seen: Fields) -> Any:
    """Always brakes, down to the lowest target speed."""
    return _carry_out(seen, np.full(len(seen.rows), SLOWER))


@batched
def lqr(seen: Fields) -> Array:
    """Keeps the lane with a linear-quadratic regulator, and the speed; as manoeuvres, that is idle."""
    return _carry_out(seen, np.full(len(seen.rows), IDLE))


@batched
def idm_mobil(
    seen: Fields, threshold: float = setting(0.5, "The wish that changes the target speed", "m/s²", ge=0)
) -> Array:
    """Drives as the traffic does: IDM for the speed, MOBIL for the lane, and right of way."""
    road = seen.simulator
    wishes, lanes = _as_traffic(seen.rows, road.world, *road.state)
    if _continuous(seen):
        return _controls(seen.rows, road.world, road.cars, wishes, lanes)
    change = lanes - road.cars["target_lane"][seen.rows, 0]
    return np.select(
        [change < 0, change > 0, wishes < -threshold, wishes > threshold], [LEFT, RIGHT, SLOWER, FASTER], IDLE
    )


@batched
def ttc(
    seen: Fields,
    caution: float = setting(7.0, "The cost of an imminent collision, in steps of the target speed", ge=0),
    patience: float = setting(2.0, "The time in which that cost fades to 1 / e", "seconds", gt=0),
    keep_right: float = setting(0.28, "The worth of a lane further right", ge=0),
    steadiness: float = setting(0.2, "The cost of a lane change", ge=0),
) -> Array:
    """The manoeuvre with the best speed and lane, less a cost that grows as its time to collision shrinks."""
    road, settings, rows = seen.simulator, seen.settings, seen.rows
    grid = np.empty((road.size, 3, 3, BINS), np.float32)
    collision_times(rows, road.world, road.trips, road.cars, settings.observed - 1, settings.horizon, grid)
    fading = np.exp(-np.arange(BINS) * settings.horizon / (BINS * patience))
    risks = (grid[rows][:, SPEED_OF, LANE_OF] * fading).max(2)
    levels, lanes = _outcomes(rows, road.world, road.cars)
    scores = levels + keep_right * lanes - steadiness * (LANE_OF != 1) - caution * risks
    scores[:, IDLE] += 1e-6
    return _carry_out(seen, scores.argmax(1))


def _carry_out(seen: Fields, manoeuvres: Array) -> Array:
    if not _continuous(seen):
        return manoeuvres
    road, each = seen.simulator, (np.arange(len(manoeuvres)), manoeuvres)
    (levels, lanes), task, speeds = (
        _outcomes(seen.rows, road.world, road.cars),
        road.world[0][0],
        road.cars["speed"][seen.rows, 0],
    )
    targets = np.where(SPEED_OF[manoeuvres] == 1, speeds, task.slowest + task.speed_step * levels[each])
    return _controls(
        seen.rows, road.world, road.cars, (targets - speeds) / max(SPEED_TIME, task.dt * task.substeps), lanes[each]
    )


@jit
def _outcomes(rows: Array, world: Any, cars: Array) -> tuple[Array, Array]:
    """Each manoeuvre's target speed, as a level, and its target lane."""
    task, levels, lanes = world[0][0], np.empty((len(rows), 5)), np.empty((len(rows), 5), np.int64)
    for index, manoeuvre in np.ndindex(levels.shape):
        ego = cars[rows[index], 0]
        speed, lanes[index, manoeuvre] = targets_after(manoeuvre, task, ego, world[1][ego.road])
        speed = ego.speed if task.continuous and manoeuvre < FASTER else speed
        levels[index, manoeuvre] = (speed - task.slowest) / task.speed_step
    return levels, lanes


@jit
def _as_traffic(rows: Array, world: Any, trips: Array, all_cars: Array, orders: Array) -> tuple[Array, Array]:
    tasks, roads, routes, styles = world
    wishes, lanes, period = np.empty(len(rows)), np.empty(len(rows), np.int64), tasks[0].dt * tasks[0].substeps
    for index, row in enumerate(rows):
        cars, count, ego = all_cars[row], trips[row].count, all_cars[row, 0]
        kept, ego.target_speed, lanes[index] = (
            ego.target_speed,
            tasks[0].slowest + 2 * tasks[0].speed_step,
            ego.target_lane,
        )
        if ego.lane == ego.target_lane:
            lanes[index] = choose_lane(cars, orders[row], count, roads, routes, 0, styles[NORMAL])
        wishes[index] = max(
            follow(cars, orders[row], count, roads, routes, ego, styles[NORMAL], lanes[index]), -ego.speed / period
        )
        ego.target_speed = kept
    return wishes, lanes


@jit
def lane_keeping_gains(distance: float) -> tuple[float, float]:
    """Feedback from the lateral offset and the heading to the slip, where the car covers this distance a decision.

    Riccati's equation is iterated for costs of offset² + 10 heading² + 100 slip².
    """
    b0, b1 = distance + distance**2 / LENGTH, distance / (LENGTH / 2)
    p00, p01, p11, k0, k1 = 1.0, 0.0, 10.0, 0.0, 0.0
    for _ in range(200):
        g0, g1 = b0 * p00 + b1 * p01, b0 * p01 + b1 * p11
        scale, g1 = 100 + b0 * g0 + b1 * g1, g1 + distance * g0
        k0, k1 = g0 / scale, g1 / scale
        p00, p01, p11 = (
            1 + p00 - g0 * k0,
            p01 + distance * p00 - g0 * k1,
            10 + p11 + distance * (2 * p01 + distance * p00) - g1 * k1,
        )
    return k0, k1


@jit
def _controls(rows: Array, world: Any, cars: Array, accelerations: Array, lanes: Array) -> Array:
    task, controls = world[0][0], np.empty((len(rows), 2))
    for index, row in enumerate(rows):
        ego = cars[row, 0]
        road = world[1][ego.road]
        gains = lane_keeping_gains(max(ego.speed, 1.0) * task.dt * task.substeps)
        steady = LENGTH / 2 * road.curvature / (1 - ego.lateral * road.curvature)  # the slip that follows the bend
        heading = wrap(ego.heading + steady - road.heading - road.curvature * ego.along)
        slip = clip(steady - gains[0] * (ego.lateral - lanes[index] * LANE_WIDTH) - gains[1] * heading, MOST_SLIP)
        controls[index, 0] = clip(accelerations[index] / CONTROL_ACCELERATION, 1.0)
        controls[index, 1] = clip(math.atan(2 * slip / math.sqrt(1 - slip**2)) / CONTROL_STEERING, 1.0)
    return controls
