"""What the ego sees, compiled: kinematics, times to collision, an occupancy grid and a bird's-eye image."""

import math
from typing import Any

import numpy as np

from rlapps import Array, jit, lean_jit

from .kernel import targets_after
from .roads import LANE_WIDTH, STRAIGHT_ON
from .tasks import FASTER, IDLE, LEFT, MERGE, RIGHT, SLOWER
from .vehicles import DIAGONAL, LATERAL_TIME, LENGTH, SPEED_TIME, WIDTH, clip, onward, pose, project, separation

RANGE, BEHIND = 200.0, 2 * LENGTH
BINS, GLANCES = 10, 2  # the horizon's bins, and the predictions in each
MARGIN = 2.0  # a predicted gap below this many metres counts in part as a collision
GRID_SHAPE, GRID_CELL = (4, 11, 11), 5.0  # presence, vx, vy, road
IMAGE_SHAPE, PIXEL_LENGTH, PIXEL_WIDTH = (48, 48, 3), 1.6, 0.8  # road, vehicles, vehicles half a second on
SPEED_CHOICES, LANE_CHOICES = (SLOWER, IDLE, FASTER), (LEFT, IDLE, RIGHT)


@lean_jit
def nearest(task: Any, count: int, cars: Array, seen: Array, distances: Array) -> int:
    """Fills `seen` with the nearest vehicles; returns how many. On a straight road, those well behind are unseen."""
    ego, found = cars[0], 0
    for index in range(1, count * (len(seen) > 0)):
        dx, dy = cars[index].x - ego.x, cars[index].y - ego.y
        if dx * dx + dy * dy >= RANGE**2 or (task.kind <= MERGE and dx <= -BEHIND):
            continue
        distance, place = abs(dx) if task.kind <= MERGE else dx * dx + dy * dy, found
        while place and distances[place - 1] > distance:
            if place < len(seen):
                seen[place], distances[place] = seen[place - 1], distances[place - 1]
            place -= 1
        if place < len(seen):
            seen[place], distances[place], found = index, distance, min(found + 1, len(seen))
    return found


@jit
def kinematics(rows: Array, world: Any, trips: Array, all_cars: Array, out: Array) -> None:
    """`out` is (batch, vehicles, columns). Straight roads have presence, x, y, vx and vy, relative to the ego but for
    its own row. Junctions have them absolute, and add the heading's cosine and sine."""
    task, roads = world[0][0], world[1]
    seen, distances, straight = np.empty(out.shape[1] - 1, np.int64), np.empty(out.shape[1] - 1), task.kind <= MERGE
    x_range, y_range, speed_range = (RANGE, LANE_WIDTH * roads[0].lanes, 80.0) if straight else (100.0, 100.0, 20.0)
    for row in rows:
        ego, found = all_cars[row, 0], nearest(task, trips[row].count, all_cars[row], seen, distances)
        for place in range(out.shape[1]):
            if place > found:
                for column in range(out.shape[2]):
                    out[row, place, column] = 0
                continue
            car, relative = all_cars[row, seen[place - 1] if place else 0], straight and place > 0
            out[row, place, 0] = 1
            out[row, place, 1] = clip((car.x - relative * ego.x) / x_range, 1.0)
            out[row, place, 2] = clip((car.y - relative * ego.y) / y_range, 1.0)
            out[row, place, 3] = clip((car.speed * car.cos - relative * ego.speed * ego.cos) / speed_range, 1.0)
            out[row, place, 4] = clip((car.speed * car.sin - relative * ego.speed * ego.sin) / speed_range, 1.0)
            if not straight:
                out[row, place, 5], out[row, place, 6] = car.cos, car.sin


@lean_jit
def _foresee(
    car: Any,
    roads: Array,
    routes: Array,
    destination: int,
    speed: float,
    lateral: float,
    interval: float,
    poses: Array,
    index: int,
) -> None:
    """Its poses along a route, as it settles at that speed and lateral offset."""
    road, along, offset = car.road, car.along, car.lateral
    excess, sideways = (car.speed - speed) * SPEED_TIME, lateral - car.lateral
    fade, lateral_fade = 1 - math.exp(-interval / SPEED_TIME), 1 - math.exp(-interval / LATERAL_TIME)
    for glance in range(poses.shape[1]):
        offset, distance = offset + sideways * lateral_fade, speed * interval + excess * fade
        sideways, excess = sideways * (1 - lateral_fade), excess * (1 - fade)
        road, along, offset = onward(roads, routes, road, along, offset, destination, distance)
        poses[index, glance, 0], poses[index, glance, 1], poses[index, glance, 2], poses[index, glance, 3] = pose(
            roads[road], along, offset
        )


@jit
def collision_times(
    rows: Array, world: Any, trips: Array, all_cars: Array, others: int, horizon: float, out: Array
) -> None:
    """`out` is (batch, speeds, lanes, bins of time): 1 where the ego, after those two manoeuvres, would hit one of the
    nearest vehicles if that kept its speed and went straight on; less for a near miss."""
    task, roads, routes = world[0][0], world[1], world[2]
    seen, distances, poses = np.empty(others, np.int64), np.empty(others), np.empty((others + 1, BINS * GLANCES, 4))
    interval, near = horizon / (BINS * GLANCES), np.empty((others * BINS * GLANCES, 2), np.int64)
    for row in rows:
        ego, found = all_cars[row, 0], nearest(task, trips[row].count, all_cars[row], seen, distances)
        for place in range(found):
            car = all_cars[row, seen[place]]
            road = roads[car.road]
            drift = car.speed * math.sin(car.heading - road.heading - road.curvature * car.along) * (not road.curvature)
            _foresee(
                car,
                roads,
                routes,
                STRAIGHT_ON,
                car.speed,
                car.lateral + clip(drift * LATERAL_TIME, LANE_WIDTH),
                interval,
                poses,
                place,
            )
        for speed_choice in range(3):
            speed = targets_after(SPEED_CHOICES[speed_choice], task, ego, roads[ego.road])[0]
            speed = ego.speed if task.continuous and speed_choice == 1 else speed
            count = 0
            for lane_choice in (1, 0, 2):
                lane = targets_after(LANE_CHOICES[lane_choice], task, ego, roads[ego.road])[1]
                for cell in range(BINS):
                    out[row, speed_choice, lane_choice, cell] = (
                        0 if lane_choice == 1 or lane != ego.target_lane else out[row, speed_choice, 1, cell]
                    )
                if lane_choice != 1 and lane == ego.target_lane:
                    continue
                _foresee(ego, roads, routes, ego.destination, speed, lane * LANE_WIDTH, interval, poses, others)
                for place in range(found * (lane_choice == 1)):  # only these can be near in any lane
                    for glance in range(BINS * GLANCES):
                        dx, dy = (
                            poses[place, glance, 0] - poses[others, glance, 0],
                            poses[place, glance, 1] - poses[others, glance, 1],
                        )
                        near[count, 0], near[count, 1] = place, glance
                        count += dx * dx + dy * dy < (DIAGONAL + MARGIN + LANE_WIDTH) ** 2
                for index in range(count):
                    place, glance = near[index, 0], near[index, 1]
                    dx, dy = (
                        poses[place, glance, 0] - poses[others, glance, 0],
                        poses[place, glance, 1] - poses[others, glance, 1],
                    )
                    gap = separation(
                        dx,
                        dy,
                        poses[others, glance, 2],
                        poses[others, glance, 3],
                        poses[place, glance, 2],
                        poses[place, glance, 3],
                        0.0,
                        0.0,
                    )
                    at = row, speed_choice, lane_choice, glance // GLANCES
                    out[at] = max(out[at], min(1 - gap / MARGIN, 1.0))


@jit
def _cell(ego: Any, x: float, y: float, length: float, width: float, behind: float, half: int) -> tuple[int, int]:
    """A point's cell in a grid that is centred on the ego crosswise, and turns with it."""
    ahead, right = (x - ego.x) * ego.cos + (y - ego.y) * ego.sin, (y - ego.y) * ego.cos - (x - ego.x) * ego.sin
    return math.floor(ahead / length + behind), math.floor(right / width + half / 2)


@jit
def _paint_roads(
    ego: Any, roads: Array, layer: Array, length: float, width: float, behind: float, value: float
) -> None:
    side, reach = len(layer), len(layer) * max(length, width)
    for road in roads:
        first, last = 0.0, road.length
        if not road.curvature:
            middle = project(road, ego.x, ego.y)[0]
            first, last = max(first, middle - reach), min(last, middle + reach)
        for along in np.arange(first, last, width * 0.7 if len(roads) > 1 or ego.sin else length * 0.7):
            x, y, cos, sin = pose(road, along, 0.0)
            for lateral in np.arange(0.1 - LANE_WIDTH / 2, (road.lanes - 0.5) * LANE_WIDTH, min(width * 0.7, 1.9)):
                ahead, right = _cell(ego, x - lateral * sin, y + lateral * cos, length, width, behind, side)
                if 0 <= ahead < side and 0 <= right < side:
                    layer[ahead, right] = value


@jit
def occupancy(rows: Array, world: Any, trips: Array, all_cars: Array, out: Array) -> None:
    side = GRID_SHAPE[1]
    for row in rows:
        ego, out[row] = all_cars[row, 0], 0
        _paint_roads(ego, world[1], out[row, 3], GRID_CELL, GRID_CELL, side / 2, 1.0)
        for index in range(trips[row].count - 1, -1, -1):
            car = all_cars[row, index]
            ahead, right = _cell(ego, car.x, car.y, GRID_CELL, GRID_CELL, side / 2, side)
            if 0 <= ahead < side and 0 <= right < side:
                forward = car.speed * (car.cos * ego.cos + car.sin * ego.sin) - ego.speed * (index > 0)
                out[row, 0, ahead, right], out[row, 1, ahead, right] = 1, clip(forward / 40, 1.0)
                out[row, 2, ahead, right] = clip(car.speed * (car.sin * ego.cos - car.cos * ego.sin) / 40, 1.0)


@jit
def image(rows: Array, world: Any, trips: Array, all_cars: Array, out: Array) -> None:
    side = IMAGE_SHAPE[0]
    for row in rows:
        ego, out[row] = all_cars[row, 0], 0
        _paint_roads(ego, world[1], out[row, :, :, 0], PIXEL_LENGTH, PIXEL_WIDTH, side / 4, 255.0)
        for car in all_cars[row, : trips[row].count]:
            for layer in range(1, 3 * (abs(car.x - ego.x) + abs(car.y - ego.y) < RANGE)):
                for forward in np.linspace(-LENGTH / 2, LENGTH / 2, 9) + (layer - 1) * car.speed / 2:
                    for sideways in (-WIDTH / 2, -WIDTH / 6, WIDTH / 6, WIDTH / 2):
                        x, y = (
                            car.x + forward * car.cos - sideways * car.sin,
                            car.y + forward * car.sin + sideways * car.cos,
                        )
                        ahead, right = _cell(ego, x, y, PIXEL_LENGTH, PIXEL_WIDTH, side / 4, side)
                        if 0 <= ahead < side and 0 <= right < side:
                            out[row, ahead, right, layer] = 255
