"""The usual portfolios."""

import numpy as np

from rlapps import Array, Fields, batched


def _held(seen: Fields) -> Array:
    return seen.holding / seen.action_mask.shape[1]


def _monthly(seen: Fields, weights: Array, every: int) -> Array:
    return np.where(seen.bar_of_month % every == 0, weights, _held(seen))


def _shares(sizes: Array) -> Array:
    return sizes / sizes.sum(1, keepdims=True).clip(min=1e-30)


@batched
def cash(seen: Fields) -> Array:
    """Holds nothing."""
    return np.zeros(seen.action_mask.shape)


@batched
def buy_and_hold(seen: Fields) -> Array:
    """Buys equal parts of what is listed at the start, and never trades again."""
    return np.where(seen.cash == 1, _shares(1.0 * seen.action_mask), _held(seen))


@batched
def equal_weight(seen: Fields, every: int = 1) -> Array:
    """Goes back to equal parts after `every` bars, up to 21."""
    return _monthly(seen, _shares(1.0 * seen.action_mask), every)


@batched
def momentum(seen: Fields, share: float = 0.2, least: float = 0.0, every: int = 21) -> Array:
    """Holds the `share` of assets with the best trend over a quarter and a year, while that is above `least`."""
    trend = np.where(seen.action_mask, seen.trend_63 + seen.trend_252, -np.inf)
    count = np.ceil(share * seen.action_mask.sum(1, keepdims=True))
    return _monthly(seen, (((-trend).argsort(1).argsort(1) < count) & (trend > least)) / count.clip(min=1), every)


@batched
def min_variance(seen: Fields, every: int = 21) -> Array:
    """The long-only least variance under one market factor (Clarke, de Silva and Thorley, 2011)."""
    beta, market = seen.beta.astype(float), seen.market_volatility.astype(float) ** 2
    variance = seen.volatility.astype(float) ** 2
    precision = seen.action_mask / np.maximum(variance - beta**2 * market, 0.05 * variance)
    precision *= (variance > 1e-11) | (variance <= 1e-11).all(1, keepdims=True)  # one with no past only seems safe
    sizes = precision
    for _ in range(8):  # assets whose beta is above a threshold drop out
        kept = precision * (sizes > 0)
        pull = (kept * beta).sum(1, keepdims=True) / (1 / market + (kept * beta**2).sum(1, keepdims=True))
        sizes = precision * (1 - beta * pull).clip(min=0)
    return _monthly(seen, _shares(sizes), every)
