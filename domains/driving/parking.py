"""The car park: from rest in its middle, drive into a given bay, facing outwards."""

import math
from typing import Any

import numpy as np

from rlapps import Array, Episodes, Kernel, Spaces, jit, record_type, setting, uniform

from .settings import ClockSettings
from .vehicles import CONTROL_ACCELERATION, CONTROL_STEERING, LENGTH, VEHICLE, WIDTH, collide, move, put, slip_of

BAYS, BAY_WIDTH, ROW_OFFSET = 14, 4.0, 14.0  # in each of two rows
HALF_LENGTH, HALF_WIDTH = 35.0, 21.0  # to the walls
SUCCESS = -0.12
HEADINGS, PLACES = range(2)  # outside sources
FIELDS = (
    "x", "y", "cos", "sin", "speed", "goal_x", "goal_y",
    "goal_ahead", "goal_right",  # the goal, as seen from the car
    "off_axis", "short",  # the car, as seen from the bay: beside its axis, and before its centre
    "turn_cos", "turn_sin",  # the turn that is left to make
    "left_taken", "right_taken",  # the bays beside the goal
)  # fmt: skip
LOT = record_type(goal=np.int64, steps=np.int64, jerks=np.float64, acceleration=np.float64, parked=np.bool_)


class ParkingSettings(ClockSettings.with_defaults(policy_hz=5)):  # type: ignore[misc]
    duration: float = setting(100, "An episode's longest time", "seconds", gt=0, le=100_000)
    parked: int = setting(0, "Other cars, each in a bay", ge=0, le=2 * BAYS - 1)


@jit
def bay(number: int) -> tuple[float, float, float]:
    side = 1.0 if number < BAYS else -1.0
    return (number % BAYS - (BAYS - 1) / 2) * BAY_WIDTH, side * ROW_OFFSET, side * math.pi / 2


@jit
def wall_clearance(x: float, y: float, cos: float, sin: float) -> float:
    along, across = (LENGTH * abs(cos) + WIDTH * abs(sin)) / 2, (LENGTH * abs(sin) + WIDTH * abs(cos)) / 2
    return min(HALF_LENGTH - abs(x) - along, HALF_WIDTH - abs(y) - across)


@jit
def _observe(lot: Any, cars: Array, context: Array) -> float:
    """Returns the reward: minus the root of a weighted distance from the goal."""
    car, (x, y, _) = cars[0], bay(lot.goal)
    dx, dy, side = x - car.x, y - car.y, y / ROW_OFFSET
    context[0], context[1], context[2], context[3], context[4], context[5], context[6] = (
        car.x,
        car.y,
        car.cos,
        car.sin,
        car.speed,
        x,
        y,
    )
    context[7], context[8] = dx * car.cos + dy * car.sin, dy * car.cos - dx * car.sin
    context[9], context[10], context[11], context[12] = side * dx, side * dy, side * car.sin, side * car.cos
    context[13] = context[14] = 0
    for other in cars[1:]:
        if other.y == y and abs(other.x - x) == BAY_WIDTH:
            context[13 + (side * (other.x - x) < 0)] = 1
    return -math.sqrt(abs(dx) / 100 + 0.3 * abs(dy) / 100 + 0.02 * (abs(car.cos) + abs(car.sin - side)))


@jit
def _start(rows: Array, keys: Array, lots: Array, cars: Array, context: Array) -> None:
    for row in rows:
        bays, lot = np.argsort(np.array([uniform(keys[row], PLACES, number) for number in range(2 * BAYS)])), lots[row]
        lot.goal, lot.steps, lot.jerks, lot.acceleration, lot.parked = bays[0], 0, 0, 0, False
        put(cars[row, 0], 0.0, 0.0, 2 * math.pi * uniform(keys[row], HEADINGS, 0), 0.0)
        for index in range(1, cars.shape[1]):
            x, y, heading = bay(bays[index])
            put(cars[row, index], x, y, heading, 0.0)
        _observe(lot, cars[row], context[row])


@jit
def _advance(
    controls: Array, status: Array, dt: float, substeps: int, steps: int, lots: Array, cars: Array, context: Array
) -> None:
    for row in range(len(status)):
        if not status[row].live:
            continue
        lot, car = lots[row], cars[row, 0]
        acceleration = car.acceleration = controls[row, 0] * CONTROL_ACCELERATION
        car.slip = slip_of(controls[row, 1] * CONTROL_STEERING)
        for _ in range(substeps):
            move(car, dt)
            car.crashed |= wall_clearance(car.x, car.y, car.cos, car.sin) <= 0
            for index in range(1, cars.shape[1]):
                collide(car, cars[row, index], dt)
        reward = _observe(lot, cars[row], context[row])
        lot.steps, lot.parked = lot.steps + 1, reward > SUCCESS and not car.crashed
        lot.jerks, lot.acceleration = lot.jerks + abs(acceleration - lot.acceleration) / (dt * substeps), acceleration
        status[row].reward, status[row].elapsed = reward - 5 * car.crashed, dt * substeps
        status[row].terminated, status[row].truncated = car.crashed or lot.parked, lot.steps >= steps


class CarPark(Kernel):
    """The actions are the throttle and the steering, each from -1 to 1."""

    def __init__(self, settings: ParkingSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.continuous(FIELDS, (-1, -1), (1, 1)), size)
        self.settings, self.lots, self.cars = (
            settings,
            np.zeros(size, LOT),
            np.zeros((size, settings.parked + 1), VEHICLE),
        )
        self.state = (self.lots, self.cars)
        self._clock = (
            1 / settings.physics_hz,
            settings.physics_hz // settings.policy_hz,
            math.ceil(settings.duration * settings.policy_hz),
        )

    def start(self, rows: Array, episodes: Episodes) -> None:
        _start(rows, self.keys, self.lots, self.cars, self.observation.context)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, *self._clock, self.lots, self.cars, self.observation.context)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        lots = self.lots[rows]
        return {
            "success": lots["parked"].astype(float),
            "crashed": self.cars["crashed"][rows, 0].astype(float),
            "time": np.where(lots["parked"], lots["steps"] / self.settings.policy_hz, self.settings.duration),
            "jerk": lots["jerks"] / lots["steps"],
        }
