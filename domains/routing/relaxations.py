"""Yardsticks that may split a demand over its paths, which no policy can."""

from itertools import islice

import numpy as np

from rlapps import Array, Problem, Solution


def _solution(sizes: list[float], largest: float, used: float) -> Solution:
    return Solution({"return": sum(sizes) / largest, "demands": len(sizes), "utilisation": used})


def fluid(problem: Problem) -> Solution:
    """Splits each demand over its paths in proportion to their free capacity, until a link would overflow."""
    routing, carried = problem.simulator(), []
    capacity = routing.network(0).capacity
    free = capacity.copy()
    for size, paths in routing.demands(0):
        room, after = np.array([free[path].min() for path in paths]), free.copy()
        for path, share in zip(paths, room / (room.sum() or np.nan), strict=True):
            after[path] -= share * size
        if not after.min() >= -1e-9:
            break
        free = after
        carried.append(size)
    return _solution(carried, max(problem.settings.sizes), 1 - free.sum() / capacity.sum())


def hindsight(problem: Problem) -> Solution:
    """The most demands, from the first on, that a linear program can fit if it may split them."""
    routing = problem.simulator()
    capacity, stream = routing.network(0).capacity, routing.demands(0)
    demands, fitting, used = list(islice(stream, 16)), 0, 0.0
    too_many = None
    while too_many is None or too_many - fitting > 1:
        count = len(demands) if too_many is None else (fitting + too_many) // 2
        if count == fitting:  # a listed stream has ended
            break
        if (least := _least_use(demands[:count], capacity)) is None:
            too_many = count
        else:
            fitting, used = count, least
            demands += islice(stream, count if too_many is None else 0)
    return _solution([size for size, _ in demands[:fitting]], max(problem.settings.sizes), used / capacity.sum())


def _least_use(demands: list[tuple[float, list[Array]]], capacity: Array) -> float | None:
    from scipy import optimize, sparse  # slow to import

    owners, paths = zip(*((index, path) for index, (_, own) in enumerate(demands) for path in own), strict=True)
    hops, columns = np.array([len(path) for path in paths]), np.arange(len(paths))
    on_links = sparse.coo_array(
        (np.ones(hops.sum()), (np.concatenate(paths), columns.repeat(hops))), (len(capacity), len(paths))
    )
    of_demands = sparse.coo_array((np.ones(len(paths)), (owners, columns)))
    result = optimize.linprog(hops, on_links, capacity, of_demands, [size for size, _ in demands])
    return result.fun if result.success else None
