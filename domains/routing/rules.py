"""Routing rules. Ties go to the first path, which is the shortest."""

import numpy as np

from rlapps import Array, Fields, batched, setting


@batched
def random(seen: Fields) -> Array:
    """Any of the pair's paths, whether or not it fits."""
    return (seen.noise() + (seen.hops > 0)).argmax(1)


@batched
def shortest(seen: Fields) -> int:
    """Always the first path, whether or not it fits."""
    return 0


@batched
def lb(seen: Fields) -> Array:
    """Load balancing: any path that fits."""
    return seen.noise()


@batched
def sap(seen: Fields) -> Array:
    """The shortest available path."""
    return -seen.hops


@batched
def widest(seen: Fields) -> Array:
    """The path whose fullest link has the most room."""
    return seen.bottleneck


@batched
def price(
    seen: Fields, steepness: float = setting(3.0, "How fast a link's price rises with its use", ge=0, le=100)
) -> Array:
    """The least sum over the path's links of exp(steepness x the share that is used)."""
    prices, paths = np.exp(steepness * seen.used.astype(float)), seen.paths
    on_paths = prices[np.arange(len(paths))[:, None, None], paths] * (paths >= 0)
    return -on_paths.sum(2).round(9)  # so that equal prices in another order still tie
