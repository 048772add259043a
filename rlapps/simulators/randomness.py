"""Every episode has a key, and every draw is a function of that key: so all policies meet the same worlds."""

import math
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args
from zlib import crc32

import numpy as np

from .compiler import jit
from .spaces import Array

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


class Episodes(NamedTuple):
    """Some episodes of one split. `numbers` count from 0 within the split; `keys` seed all that happens in them."""

    split: Split
    numbers: Array
    keys: Array

    @classmethod
    def of(cls, split: Split, numbers: Any, seed: int = 0, run: int = 0) -> Episodes:
        """`run` tells one training from another under the same root `seed`."""
        numbers = np.array(numbers, np.int64, ndmin=1)
        return cls(split, numbers, episode_keys(np.full(len(numbers), root_key(seed, split, run)), numbers))

    def take(self, which: Any) -> Episodes:
        return Episodes(self.split, self.numbers[which], self.keys[which])


@lru_cache(maxsize=64)
def root_key(seed: int, split: Split, run: int = 0) -> np.uint64:
    return np.random.SeedSequence(seed, spawn_key=(SPLITS.index(split), run)).generate_state(1, np.uint64)[0]


def stream(key: int, name: str) -> np.random.Generator:
    """The generator of one named outside source in one episode."""
    return np.random.default_rng(np.random.SeedSequence(key, spawn_key=(crc32(name.encode()),)))


@jit
def _child(key: Any, number: int) -> np.uint64:
    """Output `number` of the SplitMix64 generator (Steele, Lea and Flood, 2014) that starts at `key`."""
    bits = np.uint64(key) + np.uint64(np.int64(number) + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@jit
def episode_keys(roots: Array, numbers: Array) -> Array:
    keys = np.empty(len(numbers), np.uint64)
    for row in range(len(numbers)):
        keys[row] = _child(roots[row], numbers[row])
    return keys


@jit
def uniform(key: Any, source: int, index: int) -> float:
    """Draw number `index`, in [0, 1), of outside source `source` (0, 1, ...) in the episode with this key.

    It has no state. Index it by time or by entity, never by a count that the policy can change.
    """
    return float(_child(_child(key, source), index) >> np.uint64(11)) / 2.0**53


@jit
def normal(key: Any, source: int, index: int) -> float:
    """Like `uniform`, but a standard normal draw (by Box and Muller's method)."""
    radius = math.sqrt(-2 * math.log(1 - uniform(key, source, 2 * index)))
    return radius * math.cos(2 * math.pi * uniform(key, source, 2 * index + 1))


@jit
def policy_noise(keys: Array, counts: Array, width: int) -> Array:
    """A row of uniform draws for each episode's policy, from sources that no simulator uses."""
    noise = np.empty((len(keys), width))
    for row in range(len(keys)):
        for column in range(width):
            noise[row, column] = uniform(keys[row], 2**32 + counts[row], column)
    return noise
