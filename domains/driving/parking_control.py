"""Parking by iLQR (Li and Todorov, 2004), planned anew at each step on the simulator's own vehicle model."""

import math

import numpy as np

from rlapps import Array, Fields, batched, jit, lean_jit, setting

from .parking import HALF_LENGTH, HALF_WIDTH
from .vehicles import CONTROL_ACCELERATION, CONTROL_STEERING, LENGTH, VEHICLE, move, put, slip_of

STATES, CONTROLS, TERMS = 4, 2, 8  # x, y, heading, speed; throttle, steering; the cost's squared terms
WIDTH = STATES + CONTROLS
STAGE, MOVES = 0.4, 3  # seconds for which a planned control is held, and the model's moves in them
NUDGE = 1e-5


@batched
def ilqr(
    seen: Fields,
    stages: int = setting(12, "The plan's length, in stages of 0.4 s", ge=2, le=200),
    iterations: int = setting(8, "Improvements of each of four first guesses", ge=1, le=1000),
    effort: float = setting(0.15, "The weight of the controls in the cost", gt=0),
) -> Array:
    """Iterative LQR towards the bay, minding the walls but not parked cars."""
    states = np.hstack([seen.x, seen.y, np.arctan2(seen.sin, seen.cos), seen.speed]).astype(float)
    return _first_controls(states, np.hstack([seen.goal_x, seen.goal_y]).astype(float), stages, iterations, effort)


@lean_jit
def _stage(point: Array, goal: Array, effort: float, weight: float, car: Array, out: Array) -> float:
    """From a state and controls, writes the next state and then the cost's terms there. Returns the cost."""
    model = car[0]
    put(model, point[0], point[1], point[2], point[3])
    model.acceleration, model.slip = point[4] * CONTROL_ACCELERATION, slip_of(point[5] * CONTROL_STEERING)
    for _ in range(MOVES):
        move(model, STAGE / MOVES)
    out[0], out[1], out[2], out[3] = model.x, model.y, model.heading, model.speed
    out[4], out[5] = weight * (model.x - goal[0]), 0.4 * weight * (model.y - goal[1])
    out[6], out[7] = 4 * weight * model.cos, 4 * weight * (model.sin - math.copysign(1, goal[1]))
    out[8] = 10 * (max(abs(model.x) + LENGTH - 1 - HALF_LENGTH, 0.0) + max(abs(model.y) + LENGTH - 1 - HALF_WIDTH, 0.0))
    out[9], out[10], out[11] = 0.1 * weight * model.speed, effort * point[4], effort * point[5]
    cost = 0.0
    for term in range(STATES, STATES + TERMS):
        cost += out[term] ** 2
    return cost


@jit
def _weight(stage: int, stages: int) -> float:
    return 0.15 + 0.85 * ((stage + 1) / stages) ** 3


@lean_jit
def _roll_out(
    plan: Array, gains: Array, step: float, goal: Array, effort: float, car: Array, out: Array, trial: Array
) -> float:
    """Follows the plan, changed by `step` times the feedforward and by the feedback, into `trial`."""
    cost = 0.0
    for stage in range(len(plan)):
        for state in range(STATES):
            trial[stage, state] = out[state] if stage else plan[0, state]
        for control in range(CONTROLS):
            value = plan[stage, STATES + control] + step * gains[stage, control, STATES]
            for state in range(STATES):
                value += gains[stage, control, state] * (trial[stage, state] - plan[stage, state])
            trial[stage, STATES + control] = min(max(value, -1.0), 1.0)
        cost += _stage(trial[stage], goal, effort, _weight(stage, len(plan)), car, out)
    return cost


@jit
def _backward(plan: Array, goal: Array, effort: float, damping: float, car: Array, gains: Array) -> None:
    """Gauss-Newton. The last row and column of each quadratic form hold its linear part."""
    size = STATES + TERMS
    base, nudged, slopes = np.empty(size), np.empty(size), np.empty((size, WIDTH + 1))
    value, quality, weighted = np.zeros((STATES, STATES + 1)), np.empty((WIDTH, WIDTH + 1)), np.empty((size, WIDTH + 1))
    for stage in range(len(plan) - 1, -1, -1):
        point, weight = plan[stage], _weight(stage, len(plan))
        _stage(point, goal, effort, weight, car, base)
        for column in range(WIDTH):
            point[column] += NUDGE
            _stage(point, goal, effort, weight, car, nudged)
            point[column] -= NUDGE
            for row in range(size):
                slopes[row, column] = (nudged[row] - base[row]) / NUDGE
        for row, column in np.ndindex(weighted.shape):
            if row >= STATES:
                weighted[row, column] = slopes[row, column] if column < WIDTH else base[row]
            else:
                weighted[row, column] = value[row, STATES] if column == WIDTH else 0
                for inner in range(STATES * (column < WIDTH)):
                    weighted[row, column] += value[row, inner] * slopes[inner, column]
        for row, column in np.ndindex(quality.shape):
            quality[row, column] = damping * (row == column >= STATES)
            for inner in range(size):
                quality[row, column] += slopes[inner, row] * weighted[inner, column]
        for control in range(STATES, WIDTH):  # a control that presses against its limit stays there
            if abs(point[control]) >= 1 - NUDGE and point[control] * quality[control, WIDTH] < 0:
                quality[control, control] += 1e9
        determinant = quality[4, 4] * quality[5, 5] - quality[4, 5] ** 2
        for column in range(STATES + 1):
            source = column if column < STATES else WIDTH
            gains[stage, 0, column] = (
                quality[4, 5] * quality[5, source] - quality[5, 5] * quality[4, source]
            ) / determinant
            gains[stage, 1, column] = (
                quality[4, 5] * quality[4, source] - quality[4, 4] * quality[5, source]
            ) / determinant
            for row in range(STATES):
                value[row, column] = (
                    quality[row, source]
                    + quality[row, 4] * gains[stage, 0, column]
                    + quality[row, 5] * gains[stage, 1, column]
                )


@jit
def _first_controls(states: Array, goals: Array, stages: int, iterations: int, effort: float) -> Array:
    controls, car, out = np.zeros((len(states), CONTROLS)), np.zeros(1, VEHICLE), np.empty(STATES + TERMS)
    plan, trial, gains = np.zeros((stages, WIDTH)), np.empty((stages, WIDTH)), np.empty((stages, CONTROLS, STATES + 1))
    for row in range(len(states)):
        least = np.inf
        for throttle, steering in ((0.3, 0.4), (0.3, -0.4), (-0.3, 0.4), (-0.3, -0.4)):
            plan[:], gains[:], damping = 0, 0, 1.0
            plan[0, :STATES], plan[: stages // 3, 4], plan[: stages // 2, 5] = states[row], throttle, steering
            cost = _roll_out(plan, gains, 0.0, goals[row], effort, car, out, trial)
            plan[:] = trial
            for _ in range(iterations):
                _backward(plan, goals[row], effort, damping, car, gains)
                damping *= 10
                for step in (1.0, 0.4, 0.1):
                    found = _roll_out(plan, gains, step, goals[row], effort, car, out, trial)
                    if found < cost:
                        plan[:], cost, damping = trial, found, damping / 20
                        break
            if cost < least:
                least, controls[row] = cost, plan[0, STATES:]
    return controls
