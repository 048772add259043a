"""The one integrator of all the patients' equations: Dormand and Prince's (1980) pair, with adaptive steps."""

from typing import Any

import numpy as np

from rlapps import Array, jit

STAGES = 7
TABLEAU = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
ERRORS = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])
MOST_STEPS = 100_000


def _integrate(
    rates: Any,
    inputs: Any,
    size: int,
    body: Array,
    span: float,
    pace: float,
    tolerance: float,
    floor: float,
    work: Array,
) -> float:
    """Moves `body` on by `span`, or fills it with NaN. Returns the pace: the step to try first next time.

    `rates(values, inputs, slopes)` writes the derivatives. Errors are relative to each value plus `floor`.
    """
    values, first = work[STAGES], 0
    for _ in range(MOST_STEPS):
        step = span if pace > 0.95 * span else pace
        for stage in range(first, STAGES):
            for index in range(size):
                slope = 0.0
                for earlier in range(stage):
                    slope += TABLEAU[stage, earlier] * work[earlier, index]
                values[index] = body[index] + step * slope
            rates(values, inputs, work[stage])
        first, worst = 1, 1e-4
        for index in range(size):
            error = 0.0
            for stage in range(STAGES):
                error += ERRORS[stage] * work[stage, index]
            error = abs(step * error) / (tolerance * (abs(body[index]) + floor))
            worst = max(worst, error) if error < 1e4 else 1e4
        # Two square roots are near enough to the fifth root, and much faster.
        better = step * min(0.9 / np.sqrt(np.sqrt(worst)), 4.0)
        if worst <= 1:
            for index in range(size):
                body[index], work[0, index] = values[index], work[STAGES - 1, index]
            if step == span:
                return max(better, pace) if step < pace else better
            span -= step
        pace = better
    for index in range(size):
        body[index] = np.nan
    return pace


# Inlined, so that each model's rates are compiled into it and the result can be cached.
integrate = jit(_integrate, inline="always")


def scratch(size: int) -> Array:
    return np.zeros((STAGES + 1, size))
