"""What a policy knows of the past: moving averages, which each bar updates from that bar's returns alone."""

import numpy as np

from rlapps import Array, jit, lean_jit

SPANS = (5, 21, 63, 252)  # bars
COLUMNS = ("last_return", *(f"trend_{span}" for span in SPANS), "volatility", "beta")
MARKET = ("market_trend", "market_volatility")
LAST, TRENDS, VOLATILITY, BETA = 0, 1, 5, 6  # the averages are laid out like the columns
COUNT = 7
RISK_SPAN, FLOOR = 63, 1e-12
STALE = 10  # bars without a price, after which an asset is sold at its last one


def blank_averages(rows: int, assets: int) -> Array:
    """The last of the assets is their mean, the market."""
    return np.zeros((rows, assets + 1, COUNT + 1))


@lean_jit
def update(averages: Array, returns: Array, priced: Array) -> None:
    total, count, assets = 0.0, 0, len(returns)
    for asset in range(assets):
        total, count = total + returns[asset] * priced[asset], count + priced[asset]
    market = total / max(count, 1)
    for asset in range(assets + 1):
        if asset == assets or priced[asset]:
            change = market if asset == assets else returns[asset]
            averages[asset, LAST] = change
            averages[asset, COUNT] += 1
            for index in range(len(SPANS)):
                averages[asset, TRENDS + index] += (change - averages[asset, TRENDS + index]) * (2 / (SPANS[index] + 1))
            rate = 1 / min(averages[asset, COUNT], RISK_SPAN)
            averages[asset, VOLATILITY] += (change * change - averages[asset, VOLATILITY]) * rate
            averages[asset, BETA] += (change * market - averages[asset, BETA]) * rate


@lean_jit
def describe(averages: Array, columns: Array, market: Array) -> None:
    """Returns and trends are in standard deviations, so that they carry over to other assets and other bars."""
    variance = averages[-1, VOLATILITY] + FLOOR
    market[0], market[1] = averages[-1, TRENDS + 1] * np.sqrt(SPANS[1] / variance), np.sqrt(variance)
    for asset in range(len(columns)):
        deviation = np.sqrt(averages[asset, VOLATILITY] + FLOOR)
        columns[asset, LAST] = averages[asset, LAST] / deviation
        for index in range(len(SPANS)):
            columns[asset, TRENDS + index] = averages[asset, TRENDS + index] * np.sqrt(SPANS[index]) / deviation
        columns[asset, VOLATILITY], columns[asset, BETA] = deviation, averages[asset, BETA] / variance


def history_arrays(closes: Array) -> tuple[Array, ...]:
    """For each bar: the returns that led to it, which assets have a price, which are listed, and what is shown."""
    bars, assets = closes.shape
    arrays = (
        np.zeros((bars, assets)),
        np.isfinite(closes),
        np.zeros((bars, assets), np.bool_),
        np.zeros((bars, assets, len(COLUMNS)), np.float32),
        np.zeros((bars, len(MARKET)), np.float32),
    )
    if bars:
        _replay(closes, blank_averages(1, assets)[0], *arrays)
    return arrays


@jit
def _replay(
    closes: Array, averages: Array, returns: Array, priced: Array, listed: Array, columns: Array, market: Array
) -> None:
    latest, moved = np.full(closes.shape[1], -1), np.zeros(closes.shape[1], np.bool_)
    for bar in range(len(closes)):
        for asset in range(closes.shape[1]):
            moved[asset] = priced[bar, asset] and latest[asset] >= 0
            if moved[asset]:
                returns[bar, asset] = closes[bar, asset] / closes[latest[asset], asset] - 1
            if priced[bar, asset]:
                latest[asset] = bar
            listed[bar, asset] = latest[asset] >= 0 and bar - latest[asset] <= STALE
        if bar:
            update(averages, returns[bar], moved)
        describe(averages, columns[bar], market[bar])
