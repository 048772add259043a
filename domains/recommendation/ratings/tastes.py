"""Reads ratings, and fits a matrix factorisation to them (Koren, Bell and Volinsky, 2009)."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlapps import Array, InputError, jit, read_table

COLUMNS = {
    "user": ["user_id", "customer", "customer_id", "uid"],
    "item": ["item_id", "movie", "movie_id", "product", "product_id", "iid"],
    "rating": ["score", "stars"],
    "time": ["timestamp", "date", "datetime"],
}
MAX_FILE_MB, MOST_ITEMS = 1024, 500_000
FACTORS, EPOCHS, RATE, PENALTY, HELD_OUT = 16, 20, 0.02, 0.08, 0.1


class Tastes(NamedTuple):
    """Ratings are in standard deviations from their mean. The last factor of a user or an item is its bias."""

    users: Array
    items: Array
    popularity: Array  # each item's count of ratings, as a standardised logarithm
    rated: Array  # the items of each user in turn
    offsets: Array
    user_ids: list[str]
    item_ids: list[str]
    note: str


def read_tastes(path: Path | None) -> Tastes:
    return _tastes(path, path.stat().st_mtime_ns if path and path.exists() else 0)


@lru_cache(maxsize=1)
def _tastes(path: Path | None, changed: int) -> Tastes:
    if not path:
        return _fit(*_made_up(), "made-up ratings")
    table = read_table(
        path, COLUMNS, list(COLUMNS)[:3], limit_mb=MAX_FILE_MB, layouts=[list(COLUMNS), list(COLUMNS)[:3]]
    )
    (users, user_ids), (items, item_ids) = table.labels("user"), table.labels("item")
    if len(item_ids) > MOST_ITEMS:
        raise InputError(f"{path} has more than the limit of {MOST_ITEMS:,} items.")
    ratings, order = table.numbers("rating", low=-np.inf), np.random.default_rng(0).permutation(len(table))
    if "time" in table:
        order = np.argsort(table.moments("time"), kind="stable")
    # Of two ratings of the same item by the same user, the later stands.
    pairs = (users.astype(np.int64) * len(item_ids) + items)[order if "time" in table else slice(None)][::-1]
    kept = np.zeros(len(table), np.bool_)
    kept[(order if "time" in table else np.arange(len(table)))[::-1][np.unique(pairs, return_index=True)[1]]] = True
    order = order[kept[order]]
    if np.ptp(ratings) == 0:
        raise InputError(f"{path}: every rating is {ratings[0]:g}, so there are no tastes to fit.")
    return _fit(users[order], items[order], ratings[order], user_ids, item_ids, f"ratings in {path.name}")


def _made_up() -> tuple[Array, Array, Array, list[str], list[str]]:
    rng = np.random.default_rng(0)
    tastes, traits, merit = rng.normal(size=(1000, 4)), rng.normal(size=(400, 4)), rng.normal(size=400)
    reach = np.exp(rng.normal(size=400) + 0.3 * merit)
    pairs = np.unique(rng.integers(1000, size=60_000) * 400 + rng.choice(400, 60_000, p=reach / reach.sum()))
    users, items = np.divmod(rng.permutation(pairs), 400)
    liking = (
        3.3 + 0.4 * merit[items] + 0.35 * (tastes[users] * traits[items]).sum(1) + 0.5 * rng.normal(size=len(pairs))
    )
    names = ([f"{kind}-{number}" for number in range(count)] for kind, count in (("user", 1000), ("item", 400)))
    return users.astype(np.int32), items.astype(np.int32), liking.round().clip(1, 5), next(names), next(names)


def _fit(users: Array, items: Array, ratings: Array, user_ids: list[str], item_ids: list[str], source: str) -> Tastes:
    """The last ratings first test the fit, and then join it."""
    rng, scores = np.random.default_rng(0), (ratings - ratings.mean()) / (ratings.std() or 1)
    of_users, of_items = (
        (0.1 * rng.standard_normal((len(ids), FACTORS + 1))).astype(np.float32) for ids in (user_ids, item_ids)
    )
    cut = int(len(scores) * (1 - HELD_OUT))
    early = rng.permutation(cut)
    _descend(users[early], items[early], scores[early], of_users, of_items, EPOCHS, RATE)
    error = ratings.std() * np.sqrt(_descend(users[cut:], items[cut:], scores[cut:], of_users, of_items, 1, 0.0))
    everything = rng.permutation(len(scores))
    _descend(users[everything], items[everything], scores[everything], of_users, of_items, EPOCHS // 2, RATE / 2)
    counts, order = np.log1p(np.bincount(items, minlength=len(item_ids))), np.argsort(users, kind="stable")
    plain = ratings.std() * np.sqrt(np.mean(scores[cut:] ** 2))
    note = (
        f"Tastes are fitted to {len(scores):,} {source}; on a held-out tenth their error is {error:.3f}, against "
        f"{plain:.3f} for the mean rating. Clicking, boredom and leaving are assumed, not fitted."
    )
    popularity = ((counts - counts.mean()) / (counts.std() or 1)).astype(np.float32)
    offsets = np.searchsorted(users[order], np.arange(len(user_ids) + 1))
    return Tastes(of_users, of_items, popularity, items[order], offsets, user_ids, item_ids, note)


@jit
def predicted(user: Array, item: Array) -> float:
    total = user[FACTORS] + item[FACTORS]
    for factor in range(FACTORS):
        total += user[factor] * item[factor]
    return total


@jit
def _descend(
    users: Array, items: Array, scores: Array, of_users: Array, of_items: Array, epochs: int, rate: float
) -> float:
    """Returns the last pass's mean squared error."""
    squares = 0.0
    for epoch in range(epochs):
        squares, step = 0.0, rate * (1 - 0.8 * epoch / epochs)
        for row in range(len(scores)):
            user, item = of_users[users[row]], of_items[items[row]]
            error = min(max(scores[row] - predicted(user, item), -5), 5)
            squares += error * error
            for factor in range(FACTORS + 1):
                ours, theirs = (1.0, 1.0) if factor == FACTORS else (user[factor], item[factor])
                user[factor] += step * (error * theirs - PENALTY * user[factor])
                item[factor] += step * (error * ours - PENALTY * item[factor])
    return squares / max(len(scores), 1)
