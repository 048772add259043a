"""How drivers behave, compiled: IDM (Treiber et al., 2000), MOBIL (Kesting et al., 2007), and right of way.

`cars` are one episode's vehicles, the first `count` in use; `order` lists them by road and by distance along it.
"""

import math
from typing import Any

import numpy as np

from rlapps import Array, lean_jit, record_type

from .roads import LANE_WIDTH, NOWHERE
from .vehicles import DIAGONAL, away_from_zero, clip, collide, locate, move, onward, pose, project, separation, steer

# `spacing` is from centre to centre at rest, and `haste` multiplies the desired speed.
STYLE = record_type(
    acceleration=np.float64, braking=np.float64, headway=np.float64, spacing=np.float64, politeness=np.float64,
    imposed_braking=np.float64, haste=np.float64,
)  # fmt: skip
NORMAL, AGGRESSIVE, CAUTIOUS = range(3)
NOBODY = -1
MOST_ACCELERATION, LEAST_GAIN, DECISION_TIME = 6.0, 0.2, 1.0
IN_LANE = 3.0  # a vehicle this near a lane's centre counts in it, so one that changes lanes counts in both
MOST_SCANNED, SIGHT = 64, 60.0  # vehicles on the same road, and metres beyond its end
FORESIGHT, GLANCES = 0.25, 12  # right of way looks ahead so many times, this many seconds apart


def styles(spacing: float, acceleration: float, braking: float) -> Array:
    return np.array(
        [
            (acceleration, braking, 1.5, spacing, 0, 2, 1),
            (1.3 * acceleration, braking, 0.8, 0.85 * spacing, 0, 4, 1.15),
            (0.7 * acceleration, braking, 2.2, 1.1 * spacing, 0.5, 1, 0.9),
        ],
        STYLE,
    )


@lean_jit
def sort(cars: Array, order: Array, count: int) -> None:
    """By insertion, which is linear when little has changed."""
    for rank in range(count):
        index, place = order[rank], rank
        car = cars[index]
        while place and (cars[order[place - 1]].road, cars[order[place - 1]].along) > (car.road, car.along):
            order[place] = order[place - 1]
            cars[order[place]].rank, place = place, place - 1
        order[place], car.rank = index, place


@lean_jit
def neighbour(cars: Array, order: Array, count: int, car: Any, lane: int, direction: int) -> int:
    """The nearest on the car's road and in this lane, ahead (1) or behind (-1)."""
    rank = car.rank + direction
    while 0 <= rank < count and abs(rank - car.rank) <= MOST_SCANNED and cars[order[rank]].road == car.road:
        if abs(cars[order[rank]].lateral - lane * LANE_WIDTH) <= IN_LANE:
            return order[rank]
        rank += direction
    return NOBODY


@lean_jit
def leader(
    cars: Array, order: Array, count: int, roads: Array, routes: Array, car: Any, lane: int
) -> tuple[int, float]:
    """Who is ahead in this lane or on the route beyond it, and how far."""
    found, road, lateral = neighbour(cars, order, count, car, lane, 1), car.road, lane * LANE_WIDTH
    stretch = 1 - lateral * roads[road].curvature
    if found != NOBODY:
        return found, (cars[found].along - car.along) * stretch
    distance = (roads[road].length - car.along) * stretch
    while distance < SIGHT and routes[road, car.destination, 0] != NOWHERE:
        x, y, _, _ = pose(roads[road], roads[road].length, lateral)
        fork, road = road, routes[road, car.destination, 0]
        start, lateral = project(roads[road], x, y)
        stretch, nearest = 1 - lateral * roads[road].curvature, np.inf
        for index in range(count):
            other = cars[index]
            # One that has just taken another turning at the fork is still in the way.
            turned = (
                other.road != fork
                and (other.x - x) ** 2 + (other.y - y) ** 2 < 2 * DIAGONAL**2
                and roads[other.road].x == roads[road].x
            )
            ahead = other.road == road and abs(other.lateral - lateral) <= IN_LANE and other.along >= start - 1
            if (ahead or turned) and other.along < nearest:
                found, nearest = index, other.along
        if found != NOBODY:
            return found, distance + (nearest - start) * stretch
        distance += (roads[road].length - start) * stretch
    return NOBODY, 0.0


@lean_jit
def desired_gap(car: Any, ahead: Any, style: Any) -> float:
    closing = car.speed - ahead.speed * (car.cos * ahead.cos + car.sin * ahead.sin)
    return style.spacing + car.speed * (style.headway + closing / (2 * math.sqrt(style.acceleration * style.braking)))


@lean_jit
def free_acceleration(car: Any, road: Any, style: Any, exponent: float) -> float:
    if car.yielding:
        return -MOST_ACCELERATION
    ratio = max(car.speed, 0.0) / away_from_zero(min(car.target_speed, road.limit) * style.haste)
    return (
        style.acceleration * (1 - (math.exp(exponent * math.log(ratio)) if ratio != 1 else 1.0))
        if ratio
        else style.acceleration
    )


@lean_jit
def braking_for(car: Any, cars: Array, ahead: int, distance: float, style: Any) -> float:
    """What the vehicle ahead takes off the free acceleration."""
    return (
        style.acceleration * (desired_gap(car, cars[ahead], style) / away_from_zero(distance)) ** 2
        if ahead != NOBODY
        else 0.0
    )


@lean_jit
def follow(
    cars: Array, order: Array, count: int, roads: Array, routes: Array, car: Any, style: Any, lane: int
) -> float:
    """IDM's acceleration. A car that is changing to another `lane` minds the leaders of both."""
    ahead, distance = leader(cars, order, count, roads, routes, car, car.lane)
    braking = braking_for(car, cars, ahead, distance, style)
    if lane != car.lane:
        ahead, distance = leader(cars, order, count, roads, routes, car, lane)
        braking = max(braking, braking_for(car, cars, ahead, distance, style))
    return clip(free_acceleration(car, roads[car.road], style, car.exponent) - braking, MOST_ACCELERATION)


@lean_jit
def choose_lane(cars: Array, order: Array, count: int, roads: Array, routes: Array, index: int, style: Any) -> int:
    """MOBIL. If both sides would do, the right wins. Where its route needs a lane, a driver only moves towards that."""
    car, chosen = cars[index], cars[index].lane
    road, needed = roads[car.road], routes[car.road, car.destination, 1]
    if road.lanes == 1 or abs(car.speed) < 1:
        return chosen
    old_ahead, old_distance = leader(cars, order, count, roads, routes, car, car.lane)
    for lane in (car.lane - 1, car.lane + 1):
        if not 0 <= lane < road.open or abs(car.lateral - lane * LANE_WIDTH) > 2 * LANE_WIDTH:
            continue
        ahead, distance = leader(cars, order, count, roads, routes, car, lane)
        braking, behind = braking_for(car, cars, ahead, distance, style), neighbour(cars, order, count, car, lane, -1)
        gain = braking_for(car, cars, old_ahead, old_distance, style) - braking
        if behind != NOBODY:
            other, gap = cars[behind], car.along - cars[behind].along
            imposed = braking_for(other, cars, index, gap, style)
            if free_acceleration(other, road, style, car.exponent) - imposed < -style.imposed_braking:
                continue
            gain += style.politeness * (braking_for(other, cars, ahead, gap + distance, style) - imposed)
        behind = neighbour(cars, order, count, car, car.lane, -1) if style.politeness else NOBODY
        if behind != NOBODY:
            other, gap = cars[behind], car.along - cars[behind].along
            gain += style.politeness * (
                braking_for(other, cars, index, gap, style)
                - braking_for(other, cars, old_ahead, gap + old_distance, style)
            )
        if needed == NOWHERE:
            chosen = lane if gain >= LEAST_GAIN else chosen
        elif abs(needed - lane) < abs(needed - car.lane) and braking <= style.imposed_braking:
            chosen = lane
    return chosen


@lean_jit
def _crowded_out(cars: Array, order: Array, count: int, car: Any, style: Any) -> bool:
    """Somebody close ahead is changing into the same lane."""
    for rank in range(car.rank + 1, min(count, car.rank + MOST_SCANNED)):
        other = cars[order[rank]]
        if (
            other.road == car.road
            and other.lane != car.target_lane == other.target_lane
            and 0 < other.along - car.along < desired_gap(car, other, style)
        ):
            return True
    return False


@lean_jit
def give_way(cars: Array, count: int, roads: Array, routes: Array, paths: Array) -> None:
    """Sets who yields, of each pair on different roads whose routes would meet at their present speeds."""
    for index in range(count):
        car = cars[index]
        road, along, lateral, car.yielding = car.road, car.along, car.lateral, False
        for glance in range(GLANCES):
            paths[index, glance, 0], paths[index, glance, 1], paths[index, glance, 2], paths[index, glance, 3] = pose(
                roads[road], along, lateral
            )
            # Even one that stands is about to creep on.
            road, along, lateral = onward(
                roads, routes, road, along, lateral, car.destination, max(car.speed, 3.0) * FORESIGHT
            )
    for index in range(count):
        for other in range(index):
            one, two = cars[index], cars[other]
            reach = (max(one.speed, 3.0) + max(two.speed, 3.0)) * FORESIGHT * GLANCES + DIAGONAL
            if one.road == two.road or (one.x - two.x) ** 2 + (one.y - two.y) ** 2 > reach**2:
                continue
            for glance in range(1, GLANCES):
                if _meet(paths, index, glance, other, glance, 1.0):
                    blocks, blocked = _blocks(paths, index, other), _blocks(paths, other, index)
                    ranks = roads[one.road].priority - roads[two.road].priority
                    # Whoever is already in the other's way goes first; then the higher priority; then the nearer.
                    first = blocks if blocks != blocked else ranks > 0 if ranks else one.speed <= two.speed
                    cars[other if first else index].yielding = True
                    break


@lean_jit
def _meet(paths: Array, one: int, glance: int, other: int, other_glance: int, margin: float) -> bool:
    dx, dy = (
        paths[other, other_glance, 0] - paths[one, glance, 0],
        paths[other, other_glance, 1] - paths[one, glance, 1],
    )
    return dx * dx + dy * dy < (DIAGONAL + margin) ** 2 and margin >= separation(
        dx,
        dy,
        paths[one, glance, 2],
        paths[one, glance, 3],
        paths[other, other_glance, 2],
        paths[other, other_glance, 3],
        0.0,
        0.0,
    )


@lean_jit
def _blocks(paths: Array, one: int, other: int) -> bool:
    for glance in range(GLANCES):  # noqa: SIM110  (Numba has no generator expressions)
        if _meet(paths, one, 0, other, glance, 0.0):
            return True
    return False


@lean_jit
def drive(
    cars: Array, order: Array, count: int, roads: Array, routes: Array, all_styles: Array, first: int, dt: float
) -> None:
    """Every driver from number `first` on decides, in turn; then all vehicles move."""
    for index in range(first, count):
        car = cars[index]
        if car.crashed or car.fixed:
            continue
        style = all_styles[car.style]
        if car.lane != car.target_lane:
            car.target_lane = car.lane if _crowded_out(cars, order, count, car, style) else car.target_lane
        elif car.timer > DECISION_TIME:
            car.timer, car.target_lane = 0, choose_lane(cars, order, count, roads, routes, index, style)
        steer(car, roads[car.road])
        # Braking ends at a standstill: IDM alone would back away from a car that is too close.
        car.acceleration = max(follow(cars, order, count, roads, routes, car, style, car.target_lane), -car.speed / dt)
    for index in range(count):
        move(cars[index], dt)
        locate(cars[index], roads, routes)
        cars[index].timer += dt
    sort(cars, order, count)


@lean_jit
def find_crashes(cars: Array, order: Array, count: int, one_road: bool, crashing: int, dt: float) -> None:
    """Of the first `crashing` vehicles with any other. On one road, only near neighbours in the order can meet."""
    reach = DIAGONAL + 100 * dt if one_road else np.inf
    for index in range(crashing):
        car = cars[index]
        for direction in (1, -1):
            rank = car.rank + direction
            while 0 <= rank < count and abs(cars[order[rank]].along - car.along) < reach:
                if order[rank] > index:
                    collide(car, cars[order[rank]], dt)
                rank += direction
