"""The synthetic market: one factor that switches between a bull and a bear, and each asset's own slow drift."""

from typing import Any

import numpy as np

from rlapps import Array, lean_jit, normal, uniform

DAY = 1 / 252
DRIFTS, DEVIATIONS, LASTS = (0.20, -0.30), (0.12, 0.28), (250, 70)  # a year's, and days; in a bull and a bear market
OWN_DEVIATION, OWN_DRIFT, OWN_PERSISTENCE, DRIFT_STEP = 0.20, 0.15, 0.94, 10  # the drift moves every DRIFT_STEP days
SWITCHES, FACTOR, SHOCKS, WANDER = range(4)  # outside sources


@lean_jit
def draw_returns(key: Any, bar: int, scale: float, hidden: Array, returns: Array) -> None:
    """`hidden` holds each asset's own drift, and last the regime."""
    draw, assets = uniform(key, SWITCHES, bar), len(returns)
    bear = int(hidden[assets]) if bar else int(draw < LASTS[1] / (LASTS[0] + LASTS[1]))
    hidden[assets] = bear = 1 - bear if bar and draw < 1 / LASTS[bear] else bear
    factor = scale * DRIFTS[bear] * DAY + DEVIATIONS[bear] * np.sqrt(DAY) * normal(key, FACTOR, bar)
    for asset in range(assets):
        if bar % DRIFT_STEP == 0:
            kept = OWN_PERSISTENCE if bar else 0.0
            hidden[asset] = kept * hidden[asset] + np.sqrt(1 - kept**2) * OWN_DRIFT * normal(
                key, WANDER, bar * assets + asset
            )
        own = scale * hidden[asset] * DAY + OWN_DEVIATION * np.sqrt(DAY) * normal(key, SHOCKS, bar * assets + asset)
        returns[asset] = (0.6 + 0.8 * (asset + 0.5) / assets) * factor + own
