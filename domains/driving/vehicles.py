"""Vehicles, compiled: the kinematic bicycle, its place on a road, the low-level controllers and collisions.

The equations and constants are highway-env's (Leurent, 2018), in metres, seconds and radians.
"""

import math
from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit, record_type

from .roads import LANE_WIDTH, NOWHERE

LENGTH, WIDTH, TOP_SPEED = 5.0, 2.0, 40.0
DIAGONAL = math.hypot(LENGTH, WIDTH)
SPEED_TIME, LATERAL_TIME, HEADING_TIME, LOOK_AHEAD = 0.6, 0.6, 0.2, 0.1  # the controllers' time constants
MOST_SLIP = math.sin(math.atan(math.tan(math.pi / 3) / 2))
CONTROL_ACCELERATION, CONTROL_STEERING = 5.0, math.pi / 4  # at a continuous action of 1

# `slip` is the sine of the angle between the heading and the motion. `doomed` vehicles crash after their next move.
VEHICLE = record_type(
    x=np.float64, y=np.float64, heading=np.float64, cos=np.float64, sin=np.float64, speed=np.float64,
    along=np.float64, lateral=np.float64, slip=np.float64, acceleration=np.float64, target_speed=np.float64,
    timer=np.float64, exponent=np.float64, road=np.int32, lane=np.int32, target_lane=np.int32, destination=np.int32,
    rank=np.int32, style=np.int32, crashed=np.bool_, doomed=np.bool_, yielding=np.bool_, fixed=np.bool_,
)  # fmt: skip


@jit
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@jit
def away_from_zero(value: float) -> float:
    return value if abs(value) > 0.01 else 0.01 if value >= 0 else -0.01


@jit
def wrap(angle: float) -> float:
    return angle if abs(angle) < math.pi else (angle + math.pi) % (2 * math.pi) - math.pi


@jit
def slip_of(steering: float) -> float:
    half = math.tan(steering) / 2
    return half / math.sqrt(1 + half * half)


@jit
def put(vehicle: Any, x: float, y: float, heading: float, speed: float) -> None:
    vehicle.x, vehicle.y, vehicle.heading, vehicle.speed = x, y, heading, speed
    vehicle.cos, vehicle.sin, vehicle.slip, vehicle.acceleration = math.cos(heading), math.sin(heading), 0, 0
    vehicle.crashed = vehicle.doomed = vehicle.yielding = vehicle.fixed = False


@jit
def move(vehicle: Any, dt: float) -> None:
    """One step of explicit Euler."""
    if vehicle.crashed:
        vehicle.slip, vehicle.acceleration = 0, -vehicle.speed
    if abs(vehicle.speed) > TOP_SPEED:
        pull = clip(vehicle.speed, TOP_SPEED) - vehicle.speed
        vehicle.acceleration = min(vehicle.acceleration, pull) if pull < 0 else max(vehicle.acceleration, pull)
    distance, slip = vehicle.speed * dt, vehicle.slip
    straight = math.sqrt(1 - slip * slip) if slip else 1.0
    vehicle.x += distance * (vehicle.cos * straight - vehicle.sin * slip)
    vehicle.y += distance * (vehicle.sin * straight + vehicle.cos * slip)
    if slip:
        vehicle.heading += distance * slip / (LENGTH / 2)
        vehicle.cos, vehicle.sin = math.cos(vehicle.heading), math.sin(vehicle.heading)
    vehicle.speed += vehicle.acceleration * dt
    vehicle.crashed |= vehicle.doomed


@jit
def pose(road: Any, along: float, lateral: float) -> tuple[float, float, float, float]:
    """The position, and the cosine and sine of the road's heading there."""
    if not road.curvature:
        return (
            road.x + along * road.cos - lateral * road.sin,
            road.y + along * road.sin + lateral * road.cos,
            road.cos,
            road.sin,
        )
    radius, heading = 1 / road.curvature, road.heading + along * road.curvature
    cos, sin = math.cos(heading), math.sin(heading)
    return (
        road.x - radius * road.sin + (radius - lateral) * sin,
        road.y + radius * road.cos - (radius - lateral) * cos,
        cos,
        sin,
    )


@jit
def project(road: Any, x: float, y: float) -> tuple[float, float]:
    """The distance along lane 0, and the lateral offset from it."""
    along, lateral = (
        (x - road.x) * road.cos + (y - road.y) * road.sin,
        (y - road.y) * road.cos - (x - road.x) * road.sin,
    )
    if not road.curvature:
        return along, lateral
    sine, cosine = along * road.curvature, 1 - lateral * road.curvature
    return math.atan2(sine, cosine) / road.curvature, (1 - math.sqrt(sine * sine + cosine * cosine)) / road.curvature


@jit
def nearest_lane(road: Any, lateral: float) -> int:
    return min(max(math.ceil(lateral / LANE_WIDTH - 0.5), 0), road.lanes - 1)


@lean_jit
def locate(vehicle: Any, roads: Array, routes: Array) -> None:
    """Finds its place on its road, or on the next of its route."""
    road = roads[vehicle.road]
    vehicle.along, vehicle.lateral = project(road, vehicle.x, vehicle.y)
    if vehicle.along > road.length and routes[vehicle.road, vehicle.destination, 0] != NOWHERE:
        vehicle.road = routes[vehicle.road, vehicle.destination, 0]
        lanes, road = road.lanes, roads[vehicle.road]
        vehicle.along, vehicle.lateral = project(road, vehicle.x, vehicle.y)
        if road.lanes != lanes:
            vehicle.target_lane = nearest_lane(road, vehicle.lateral)
    vehicle.lane = nearest_lane(road, vehicle.lateral)


@lean_jit
def onward(
    roads: Array, routes: Array, road: int, along: float, lateral: float, destination: int, distance: float
) -> tuple[int, float, float]:
    """The road, and the place on it, that is this much further on a route at the same lateral offset."""
    while True:
        here, following = roads[road], routes[road, destination, 0]
        stretch = 1 - lateral * here.curvature
        if following == NOWHERE or distance <= (here.length - along) * stretch:
            return road, along + distance / stretch, lateral
        x, y, _, _ = pose(here, here.length, lateral)
        distance, road = distance - (here.length - along) * stretch, following
        along, lateral = project(roads[road], x, y)
        lateral = min(max(lateral, 0.0), (roads[road].lanes - 1) * LANE_WIDTH)


@jit
def steer(vehicle: Any, road: Any) -> None:
    """Towards the centre of the target lane."""
    offset, speed = vehicle.lateral - vehicle.target_lane * LANE_WIDTH, away_from_zero(vehicle.speed)
    error = road.heading + road.curvature * (vehicle.along + LOOK_AHEAD * vehicle.speed) - vehicle.heading
    if abs(offset) < 1e-9 and abs(error) < 1e-10:  # most traffic, most of the time
        vehicle.slip = 0
        return
    error += clip(math.asin(clip(-offset / (LATERAL_TIME * speed), 1.0)), math.pi / 4)
    vehicle.slip = clip(LENGTH / 2 * wrap(error) / (HEADING_TIME * speed), MOST_SLIP)


@jit
def separation(
    dx: float, dy: float, cos: float, sin: float, other_cos: float, other_sin: float, sweep_x: float, sweep_y: float
) -> float:
    """The widest gap between two vehicles on any of their four axes; 0 or less if they overlap. The other's centre is
    at (dx, dy), and the first is stretched along its motion by the sweep."""
    aligned, crossed = abs(cos * other_cos + sin * other_sin), abs(sin * other_cos - cos * other_sin)
    lengthwise = (LENGTH + LENGTH * aligned + WIDTH * crossed) / 2
    crosswise = (WIDTH + LENGTH * crossed + WIDTH * aligned) / 2
    widest = -np.inf
    for x, y, reach in (
        (cos, sin, lengthwise),
        (-sin, cos, crosswise),
        (other_cos, other_sin, lengthwise),
        (-other_sin, other_cos, crosswise),
    ):
        half = (sweep_x * x + sweep_y * y) / 2
        widest = max(widest, abs(dx * x + dy * y - half) - abs(half) - reach)
    return widest


@jit
def collide(one: Any, other: Any, dt: float) -> None:
    """Also dooms two that would meet during the next move, so that no time step skips a crash."""
    dx, dy = other.x - one.x, other.y - one.y
    sweep_x, sweep_y = (
        (one.speed * one.cos - other.speed * other.cos) * dt,
        (one.speed * one.sin - other.speed * other.sin) * dt,
    )
    if dx * dx + dy * dy > (DIAGONAL + abs(sweep_x) + abs(sweep_y)) ** 2:
        return
    if separation(dx, dy, one.cos, one.sin, other.cos, other.sin, sweep_x, sweep_y) <= 0:
        one.doomed = other.doomed = True
        if separation(dx, dy, one.cos, one.sin, other.cos, other.sin, 0.0, 0.0) <= 0:
            one.crashed = other.crashed = True
