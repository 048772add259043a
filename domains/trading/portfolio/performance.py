"""The figures of a run of returns, and their block bootstrap."""

from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from rlapps import Array

RESAMPLES = 1000


def performance(returns: Array, traded: Array, periods: float) -> dict[str, Array]:
    """For each row of simple returns. A ratio is NaN where there is no risk to divide by."""
    count, mean, wealth = returns.shape[1], returns.mean(1), np.cumprod(1 + returns, axis=1)
    gaps = returns - mean[:, None]
    squares = gaps * gaps
    variance, downside = squares.mean(1), np.square(returns.clip(max=0)).mean(1)
    variance, downside = (np.where(risk > 1e-24, risk, np.nan) for risk in (variance, downside))
    sharpe = mean / np.sqrt(variance * count / max(count - 1, 1))
    skewness, kurtosis = (squares * gaps).mean(1) / variance**1.5, (squares * squares).mean(1) / variance**2
    return {
        "final_wealth": wealth[:, -1],
        "sharpe": sharpe * np.sqrt(periods),
        "sortino": mean / np.sqrt(downside / periods),
        "max_drawdown": (1 - wealth / np.maximum.accumulate(wealth, axis=1).clip(min=1)).max(1),
        "turnover": traded.sum(1) / max(traded.shape[1], 1),
        "deflated_sharpe": deflated_sharpe(sharpe, 0, 1, count, skewness, kurtosis),
        "growth": np.expm1(np.minimum(np.log(wealth[:, -1].clip(min=1e-300)) * periods / count, 100)),
        "volatility": np.sqrt(np.nan_to_num(variance) * count / max(count - 1, 1) * periods),
        "skewness": skewness,
        "kurtosis": kurtosis,
    }


def deflated_sharpe(sharpe: Any, variance: Any, trials: int, count: Any, skewness: Any, kurtosis: Any) -> Array:
    """The chance that a Sharpe ratio for one bar beats the luckiest of `trials` (Bailey and Lopez de Prado, 2014)."""
    lucky = (
        (1 - np.euler_gamma) * ndtri(1 - 1 / trials) + np.euler_gamma * ndtri(1 - 1 / (trials * np.exp(1)))
        if trials > 1
        else 0
    )
    spread = np.maximum(1 - skewness * sharpe + (kurtosis - 1) * sharpe**2 / 4, 1e-12)
    return ndtr((sharpe - np.sqrt(variance) * lucky) * np.sqrt((count - 1) / spread))


def deflate(settings: Any, rows: Any) -> dict[str, Array]:
    """Each policy in the run, and each seed of a learner, is one trial."""
    sharpe, count = rows.sharpe / np.sqrt(settings.bars_a_year), (rows.steps - bool(settings.prices)).clip(lower=1)
    trials = int((rows.episode == 0).sum()) + settings.trials
    variance = sharpe.groupby(rows.episode).transform("var").fillna(1 / count)
    return {"deflated_sharpe": deflated_sharpe(sharpe, variance, trials, count, rows.skewness, rows["kurtosis"])}


def resampled(returns: Array, traded: Array, periods: float, aversion: float) -> dict[str, Array]:
    """A circular block bootstrap. The blocks depend on the count of bars alone, so all policies get the same ones."""
    count, rng = len(returns), np.random.default_rng(0)
    block, parts = max(round(1.5 * count ** (1 / 3)), 1) if count > 8 else 1, []
    for draws in np.array_split(np.arange(RESAMPLES), min(1 + RESAMPLES * count // 2**19, RESAMPLES)):
        starts = rng.integers(count, size=(len(draws), -(-count // block), 1))
        bars = (starts + np.arange(block)).reshape(len(draws), -1)[:, :count] % count
        logs, power = np.log1p(returns), 1 - aversion
        utility = (np.expm1(power * logs) / power if power else logs)[bars].sum(1)
        parts.append({"resample": draws, "return": utility, **performance(returns[bars], traded[bars], periods)})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0] if name != "deflated_sharpe"}
