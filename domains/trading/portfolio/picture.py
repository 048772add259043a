"""The equity curve over its drawdown."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def equity_curve(axes: Any, tables: Mapping[str, Any]) -> None:
    equity = tables["equity"]
    dated = "-" in equity.date.iat[0]
    _draw(axes, equity.date.to_numpy().astype("datetime64[s]" if dated else int), equity.wealth.to_numpy(), dated)


def live_equity(axes: Any, portfolio: Any, row: int) -> None:
    wealth = np.cumprod(np.append(1, 1 + portfolio.ledger[row, : portfolio.status["steps"][row], 0]))
    _draw(axes, np.arange(len(wealth)), wealth, dated=False)


def _draw(axes: Any, times: Any, wealth: Any, dated: bool) -> None:
    axes.set_axis_off()
    upper, lower = axes.inset_axes((0, 0.36, 1, 0.64)), axes.inset_axes((0, 0, 1, 0.3))
    upper.plot(times, wealth, color="#0072B2", linewidth=1.2)
    upper.set(ylabel="Wealth (start = 1)")
    upper.tick_params(labelbottom=False)
    lower.fill_between(times, 100 * (wealth / np.maximum.accumulate(wealth) - 1), color="#D55E00", linewidth=0)
    lower.set(ylabel="Drawdown (%)", xlabel="Date" if dated else "Bar")
