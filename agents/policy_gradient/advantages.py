"""Generalised advantage estimation (Schulman et al., 2016), with a discount for each step."""

import numpy as np

from rlapps import Array, jit


@jit
def advantages(
    rows: Array, rewards: Array, discounts: Array, values: Array, cut: Array, beyond: Array, traces: Array
) -> Array:
    """One entry for each step, in order of time; `rows` says whose step it is.

    Where `cut` is set, the row's steps stop and `beyond` is the value of what would follow: 0 after a termination, an
    estimate after a truncation or at the end of the rollout. Every row's last step must be cut.
    """
    estimates = np.empty(len(rows), np.float32)
    next_value, next_estimate = np.zeros(rows.max() + 1), np.zeros(rows.max() + 1)
    for step in range(len(rows) - 1, -1, -1):
        row = rows[step]
        future = beyond[step] if cut[step] else next_value[row] + traces[step] * next_estimate[row]
        estimates[step] = next_estimate[row] = rewards[step] + discounts[step] * future - values[step]
        next_value[row] = values[step]
    return estimates
