"""A portfolio's settings, and the split of a history by time."""

import datetime
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from rlapps import Array, InputError, Settings, setting

from .indicators import history_arrays
from .prices import Prices, label, periods_a_year, read_prices

SURVIVORS = "These 20 stocks are all survivors, which flatters any policy that holds them."


class PortfolioSettings(Settings):
    file: Path | None = setting(None, "Your prices: one file, or a folder of them")
    market: Literal["regimes", "sp500"] = setting("regimes", "With no file: synthetic, or the 20 stocks of skfolio")
    cost: float = setting(0.001, "Of each amount that is traded", ge=0, lt=0.5)
    lag: int = setting(1, "An order is filled at the close this much later", "bars", ge=0, le=20)
    shorts: bool = setting(False, "Weights may be negative; their sizes still add up to 1 at most")
    risk_aversion: float = setting(
        1, "Of the reward's power utility; 1 is the log of wealth, 0 is neutral", ge=0, le=20
    )
    test_start: datetime.datetime | None = setting(None, "The test period's first date; by default the last fifth")
    walk_forward: int = setting(1, "Folds of the test period, each after a training on all before it", ge=1, le=50)
    fold: int | None = setting(None, "Which of them, from 1; by default each in turn", ge=1)
    window: int = setting(252, "The length of a training episode", "bars", ge=1, le=100_000)
    periods: float | None = setting(None, "Bars in a year; by default from the dates", gt=0)
    trials: int = setting(0, "Policies that you tried outside this run, for the deflated Sharpe", ge=0)
    assets: int = setting(5, "Of the synthetic market", ge=1, le=5000)
    bars: int = setting(504, "The length of its test episodes", "days", ge=2, le=100_000)
    drift: float = setting(1, "Scales its expected returns; at 0 its prices are martingales", ge=0, le=10)

    @model_validator(mode="after")
    def _dates_need_a_history(self) -> Self:
        if (self.test_start or self.walk_forward > 1) and not self.file and self.market == "regimes":
            raise ValueError("test_start and walk_forward need a price history, such as a file")
        if (self.fold or 1) > self.walk_forward:
            raise ValueError("fold must not be above walk_forward")
        return self

    @cached_property
    def prices(self) -> Prices | None:
        if self.file or self.market == "regimes":
            return read_prices(self.file) if self.file else None
        if not (package := find_spec("skfolio")):
            raise InputError("trading/sp500 needs the extra data: pip install 'rlapps[data]'.")
        prices = read_prices(Path(package.origin or "").parent / "datasets/data/sp500_dataset.csv.gz")
        return prices._replace(notes=[SURVIVORS])

    @cached_property
    def history(self) -> tuple[Array, ...]:
        return history_arrays(self.prices.closes if self.prices else np.ones((0, self.assets)))

    @cached_property
    def bars_a_year(self) -> float:
        return self.periods or (periods_a_year(self.prices.times) if self.prices else 252)

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        """Each split's first and last row. A quarter of what precedes the test is for validation."""
        assert self.prices
        times, last = self.prices.times, len(self.prices.times) - 1
        first = min(4 * len(times) // 5, last - 1)
        if self.test_start:
            first = int(np.searchsorted(times, np.datetime64(self.test_start.replace(tzinfo=None))))
        if last - first < self.walk_forward:
            raise InputError(f"The prices end on {label(times)[-1]}, which leaves too few bars to test on.")
        cuts = np.linspace(first, last, self.walk_forward + 1).astype(int).tolist()
        first, last = cuts[(self.fold or self.walk_forward) - 1 :][:2]
        return {"train": (0, 3 * first // 4), "validation": (3 * first // 4, first), "test": (first, last)}

    def _dates(self, split: str) -> str:
        assert self.prices
        return " to ".join(label(self.prices.times[list(self.spans[split])]))

    def test_period(self) -> list[str] | None:
        return [self._dates("test")] if self.prices else None

    def folds(self) -> list[dict[str, int]]:
        return [{"fold": fold + 1} for fold in range(self.walk_forward) if self.walk_forward > 1 and not self.fold]

    def notes(self) -> list[str]:
        fill = f"{self.lag} bar{'s' * (self.lag > 1)} later" if self.lag else "at the close just seen, which flatters"
        terms = f"Orders are filled {fill}, at a cost of {self.cost:.3%}. A year has {self.bars_a_year:g} bars."
        if not self.prices:
            return [terms]
        periods = "; ".join(f"{split} {self._dates(split)}" for split in self.spans)
        return [f"Periods: {periods}.", terms, *self.prices.notes]
