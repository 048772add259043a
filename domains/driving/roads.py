"""Each task's roads, as a NetworkX graph of lanes and as the arrays that the simulator reads.

A road is straight or an arc, with parallel lanes. Lane 0 is the leftmost, and the lateral offset grows to the right.
As in highway-env, y points down the page, so a road that turns right has a positive curvature.
"""

import math
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from rlapps import Array, record_type

LANE_WIDTH = 4.0
NOWHERE = -1
# Only lanes below `open` may be entered. Where routes cross or join, the lower `priority` gives way.
ROAD = record_type(
    x=np.float64, y=np.float64, heading=np.float64, cos=np.float64, sin=np.float64, curvature=np.float64,
    length=np.float64, limit=np.float64, lanes=np.int64, open=np.int64, priority=np.int64,
)  # fmt: skip
ARMS = range(4)  # south, west, north, east
STRAIGHT_ON = 4  # in place of an arm: the route that an onlooker would assume
RING_RADIUS, ENTRY_RADIUS = 20.0, 15.0
RAMP_END = 310.0


class Network(NamedTuple):
    roads: Array
    routes: Array  # (roads, destinations, 2): the next road, and the lane that leads to it; NOWHERE for none or any
    names: dict[str, int]


class Builder:
    """`graph` has a node for each (road, lane), and edges to the lanes ahead and beside."""

    def __init__(self) -> None:
        self.graph: Any = nx.DiGraph()
        self.roads: dict[str, tuple[Any, ...]] = {}

    def road(
        self, name: str, start: tuple[float, float, float], length: float, limit: float, curvature: float = 0,
        lanes: int = 1, priority: int = 0, arm: int = 0, closed: int = 0,
    ) -> None:  # fmt: skip
        """`start` is the position and heading of lane 0, as if on the south arm; `arm` turns it about the origin."""
        place, heading = complex(*start[:2]) * 1j**arm, start[2] + arm * math.pi / 2
        self.roads[name] = (
            place.real,
            place.imag,
            heading,
            math.cos(heading),
            math.sin(heading),
            curvature,
            length,
            limit,
            lanes,
            lanes - closed,
            priority,
        )
        self.graph.add_nodes_from((name, lane) for lane in range(lanes))
        for lane, other in product(range(lanes), range(lanes - closed)):
            if abs(lane - other) == 1:
                self.graph.add_edge((name, lane), (name, other), weight=LANE_WIDTH)

    def join(self, road: str, following: str, *lanes: tuple[int, int]) -> None:
        """The first road that is joined to another is its straight-on route."""
        for lane, other in lanes or [(0, 0)]:
            self.graph.add_edge((road, lane), (following, other), weight=self.roads[road][6])

    def network(self, destinations: list[str]) -> Network:
        names = {name: number for number, name in enumerate(self.roads)}
        routes = np.full((len(names), STRAIGHT_ON + 1, 2), NOWHERE)
        for (road, _), (following, _) in reversed(list(self.graph.edges)):
            if road != following:
                routes[names[road], :, 0] = names[following]
        for number, destination in enumerate(destinations):
            for (road, _), path in nx.shortest_path(self.graph, target=(destination, 0), weight="weight").items():
                if following := next((name for name, _ in path if name != road), None):
                    lanes = [
                        lane for (name, lane), (ahead, _) in self.graph.edges if (name, ahead) == (road, following)
                    ]
                    routes[names[road], number] = names[following], lanes[0] if len(lanes) == 1 else NOWHERE
        return Network(np.array(list(self.roads.values()), ROAD), routes, names)


@cache
def highway(lanes: int) -> Network:
    (builder := Builder()).road("main", (0, 0, 0), 1e9, 30, lanes=lanes)
    return builder.network([])


@cache
def merge() -> Network:
    """Two lanes. A ramp converges from x = 150 to 230, and runs beside them up to an obstacle."""
    builder, offset = Builder(), 6.5
    builder.road("main", (0, 0, 0), 1e9, 20, lanes=3, closed=1)
    builder.road("ramp", (0, 2 * LANE_WIDTH + offset, 0), 150, 20)
    builder.road("slip", (150, 2 * LANE_WIDTH + offset, -math.atan2(offset, 80)), math.hypot(offset, 80), 20)
    builder.join("ramp", "slip")
    builder.join("slip", "main", (0, 2))
    return builder.network([])


@cache
def intersection() -> Network:
    """Four arms of 100 m. East and west have the right of way, and a left turn ranks below its road."""
    builder, north, edge = Builder(), -math.pi / 2, 11
    for arm in ARMS:
        priority = 3 if arm % 2 else 1
        builder.road(f"in{arm}", (2, edge + 100, north), 100, 10, priority=priority, arm=arm)
        builder.road(f"out{arm}", (-2, edge, -north), 100, 10, priority=4, arm=arm)
        turns = {
            "across": (2 * edge, 0, 2),
            "right": (9 * math.pi / 2, 1 / 9, 3),
            "left": (13 * math.pi / 2, -1 / 13, 1),
        }
        for turn, (length, curvature, onward) in turns.items():
            builder.road(
                f"{turn}{arm}", (2, edge, north), length, 10, curvature, priority=priority - (turn == "left"), arm=arm
            )
            builder.join(f"in{arm}", f"{turn}{arm}")
            builder.join(f"{turn}{arm}", f"out{(arm + onward) % 4}")
    return builder.network([f"out{arm}" for arm in ARMS])


@cache
def roundabout() -> Network:
    """Two rings, which have the right of way, and four arms whose curves touch the outer one."""
    builder, north, reach = Builder(), -math.pi / 2, RING_RADIUS + LANE_WIDTH + ENTRY_RADIUS
    angle = math.asin((2 + ENTRY_RADIUS) / reach)  # from an arm's axis to where its curves touch the ring
    mouth, curve = reach * math.cos(angle), ENTRY_RADIUS * (math.pi / 2 - angle)

    def on_ring(at: float, radius: float = RING_RADIUS) -> tuple[float, float, float]:
        return radius * math.sin(at), radius * math.cos(at), -at

    for arm in ARMS:
        builder.road(f"in{arm}", (2, mouth + 100, north), 100, 16, arm=arm)
        builder.road(f"entry{arm}", (2, mouth, north), curve, 16, 1 / ENTRY_RADIUS, arm=arm)
        builder.road(
            f"exit{arm}", on_ring(-angle, RING_RADIUS + LANE_WIDTH), curve, 16, 1 / ENTRY_RADIUS, priority=1, arm=arm
        )
        builder.road(f"out{arm}", (-2, mouth, -north), 400, 16, priority=1, arm=arm)
        for name, start, sweep in (("past", -angle, 2 * angle), ("ring", angle, math.pi / 2 - 2 * angle)):
            builder.road(f"{name}{arm}", on_ring(start), RING_RADIUS * sweep, 16, -1 / RING_RADIUS, 2, 1, arm)
    for arm in ARMS:
        builder.join(f"in{arm}", f"entry{arm}")
        builder.join(f"entry{arm}", f"ring{arm}", (0, 1))
        builder.join(f"past{arm}", f"ring{arm}", (0, 0), (1, 1))
        builder.join(f"ring{arm}", f"past{(arm - 1) % 4}", (0, 0), (1, 1))
        builder.join(f"ring{arm}", f"exit{(arm - 1) % 4}", (1, 0))
        builder.join(f"exit{arm}", f"out{arm}")
    return builder.network([f"out{arm}" for arm in ARMS])
