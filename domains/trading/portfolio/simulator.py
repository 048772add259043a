"""The accounts. An order fixes its numbers of shares when it is placed, and is filled `lag` bars later."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, InputError, Kernel, Spaces, lean_jit, record_type, uniform

from . import indicators
from .performance import performance, resampled
from .prices import label
from .regimes import draw_returns
from .settings import PortfolioSettings

WARM_UP, MONTH, RUIN = 100, 21, 1e-6
WINDOW = 4  # an outside source, after the market's
OPTIONS = record_type(cost=np.float64, aversion=np.float64, drift=np.float64, synthetic=np.bool_, closing=np.bool_)


class Portfolio(Kernel):
    recorded_episodes = 1
    objectives = ("gain", "risk")

    def __init__(self, settings: PortfolioSettings, size: int, episodes: Episodes) -> None:
        self.settings, self.history, self.prices = settings, settings.history, settings.prices
        count = self.history[0].shape[1]
        context = [*indicators.MARKET, "cash", "bar_of_month"]
        super().__init__(Spaces.weights(count, [*indicators.COLUMNS, "holding"], context, -settings.shorts), size)
        self.books = np.zeros((size, settings.lag + 1, count))  # what is held, then the orders from the oldest
        self.clock = np.zeros((size, 2), np.int64)  # the bar, and the last one
        self.averages, self.unseen = indicators.blank_averages(size, count), np.zeros((size, count + 1))
        self.state = (
            [] if self.prices else [self.books, self.clock, self.averages, self.unseen]
        )  # a copy would see ahead
        self.options = np.array(
            [(settings.cost, settings.risk_aversion, settings.drift, not self.prices, False)], OPTIONS
        )
        self.arrays = (self.keys, self.books, self.clock, self.averages, self.unseen, *self.observation, self.parts)
        self.scratch = (np.zeros((2, count)), np.ones(count, np.bool_))
        self.ledger, self.trades = np.zeros((size, 0, 2)), np.zeros((0, 2, count), np.float32)

    def start(self, rows: Array, episodes: Episodes) -> None:
        settings, testing = self.settings, episodes.split == "test"
        first, last = settings.spans[episodes.split] if self.prices else (WARM_UP, WARM_UP + settings.bars)
        if first == last and episodes.split == "train":
            raise InputError(
                "No prices come before the test period, so there is nothing to train on. Set a later test_start."
            )
        length = min(settings.window, last - first) if episodes.split == "train" else last - first
        # On a history, the policy also decides on the last bar: those are the weights to hold from now on.
        self.options["closing"] = bool(self.prices and (testing or not length))
        if self.ledger.shape[1] != length + 1:
            self.ledger = np.zeros((self.size, length + 1, 2))  # each bar's return and turnover
        self.trades = np.zeros(((length + 1) * testing, *self.trades.shape[1:]), np.float32)
        self.books[rows] = self.ledger[rows] = self.averages[rows] = 0
        _start(
            rows,
            first,
            last - length if self.prices else first,
            length,
            self.arrays,
            self.history,
            self.scratch,
            self.options,
        )

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.arrays, self.history, self.scratch, self.options, self.ledger, self.trades)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        returns, traded = np.moveaxis(self.ledger[rows, : max(self.ledger.shape[1] - 1, 1)], 2, 0)
        return performance(returns, traded[:, self.settings.lag + 1 :], self.settings.bars_a_year)

    def tables(self, row: int) -> dict[str, dict[str, Any]]:
        settings, (returns, traded) = self.settings, self.ledger[row, :-1].T
        dates, assets = np.arange(len(returns) + 1).astype(str), np.arange(self.spaces.choices).astype(str)
        if self.prices:
            dates, assets = (
                label(self.prices.times)[settings.spans["test"][0] :][: len(dates)],
                np.array(self.prices.assets),
            )
        wealth = np.cumprod(np.append(1, 1 + returns))
        bars, which = (np.abs(self.trades[:, 1] - self.trades[:, 0]) > 1e-6)[:-1].nonzero()
        before, after = self.trades[bars, :, which].T
        trades = {"date": dates[bars], "asset": assets[which], "weight_before": before, "weight_after": after}
        tables = {
            "equity": {"date": dates, "wealth": wealth, "drawdown": 1 - wealth / np.maximum.accumulate(wealth)},
            "trades": trades | {"amount": (after - before) * wealth[bars]},
        }
        if self.prices:
            tables["weights"] = {
                "date": dates[[-1] * len(assets)],
                "asset": assets,
                "weight": self.admitted[row].copy(),
            }
            traded = np.where(np.arange(len(traded)) > settings.lag, traded, 0)
            tables["resamples"] = resampled(returns, traded, settings.bars_a_year, settings.risk_aversion)
        return tables


@lean_jit
def _show(row: int, step: int, arrays: Any, history: Any, synthetic: bool) -> None:
    _, books, clock, averages, _, context, candidates, mask, _ = arrays
    bar, assets, invested = clock[row, 0], books.shape[2], 0.0
    if synthetic:
        indicators.describe(averages[row], candidates[row], context[row])
    else:
        context[row, 0], context[row, 1] = history[4][bar, 0], history[4][bar, 1]
        for asset in range(assets):
            mask[row, asset] = history[2][bar, asset]
            for column in range(indicators.COUNT):
                candidates[row, asset, column] = history[3][bar, asset, column]
    for asset in range(assets):  # with the orders that are on their way
        candidates[row, asset, indicators.COUNT] = books[row, -1, asset] * assets
        invested += books[row, -1, asset]
    context[row, 2], context[row, 3] = 1 - invested, step % MONTH


@lean_jit
def _start(
    rows: Array, first: int, latest: int, length: int, arrays: Any, history: Any, scratch: Any, options: Array
) -> None:
    keys, _, clock, averages, unseen = arrays[:5]
    for row in rows:
        clock[row, 0] = first + int(uniform(keys[row], WINDOW, 0) * (latest - first + 1))
        clock[row, 1] = clock[row, 0] + length
        for bar in range(first if options[0].synthetic else 0):
            draw_returns(keys[row], bar, options[0].drift, unseen[row], scratch[0][0])
            indicators.update(averages[row], scratch[0][0], scratch[1])
        _show(row, 0, arrays, history, options[0].synthetic)


@lean_jit
def _read_order(action: Array, planned: Array, order: Array) -> None:
    """Actions have 7 digits. Within those, "as it is" and "all in" are meant exactly, or errors would add up."""
    total, holding = 0.0, True
    for asset in range(len(order)):
        total += abs(np.float64(action[asset]))
        holding = holding and abs(action[asset] - planned[asset]) <= 3e-7 * abs(planned[asset])
    for asset in range(len(order)):
        order[asset] = planned[asset] if holding else action[asset] / (total if total > 1 - 1e-6 else 1.0)


@lean_jit
def _drift(weights: Array, returns: Array) -> float:
    """Moves the weights with the prices, and returns their growth."""
    growth = 1.0
    for asset in range(len(weights)):
        growth += weights[asset] * returns[asset]
    inverse = 1 / max(growth, RUIN)
    for asset in range(len(weights)):
        weights[asset] *= (1 + returns[asset]) * inverse
    return growth


@lean_jit
def _advance(
    actions: Array,
    status: Array,
    arrays: Any,
    history: Any,
    scratch: Any,
    all_options: Array,
    ledger: Array,
    trades: Array,
) -> None:
    (keys, all_books, clock, averages, unseen, _, _, mask, parts), options = arrays, all_options[0]
    for row in range(len(status)):
        record, books, bar, traded = status[row], all_books[row], clock[row, 0], 0.0
        if not record.live:
            continue
        if bar == clock[row, 1]:
            record.truncated, record.elapsed, parts[row, 0], parts[row, 1] = True, 0, 0, 0
            continue
        lag, step, order = len(books) - 1, record.steps - 1, scratch[0][1]
        _read_order(actions[row], books[-1], order)
        for asset in range(books.shape[1]):
            wanted = (books[1, asset] if lag else order[asset]) * mask[row, asset]
            if not options.synthetic and mask[row, asset] and not history[1][bar, asset]:
                wanted = books[0, asset]  # it has no price to trade at
            if row == 0 and len(trades):
                trades[step, 0, asset], trades[step, 1, asset] = books[0, asset], wanted
            traded, books[0, asset] = traded + abs(wanted - books[0, asset]), wanted
            for place in range(1, lag + 1):
                books[place, asset] = books[place + 1, asset] if place < lag else order[asset]
        returns = scratch[0][0] if options.synthetic else history[0][bar + 1]
        if options.synthetic:
            draw_returns(keys[row], bar, options.drift, unseen[row], returns)
            indicators.update(averages[row], returns, scratch[1])
        growth = max((1 - options.cost * traded) * _drift(books[0], returns), RUIN)
        for place in range(1, lag + 1):
            _drift(books[place], returns)
        power = 1 - options.aversion
        record.reward = (growth**power - 1) / power if power else np.log(growth)
        parts[row, 0], parts[row, 1] = growth - 1, record.reward - (growth - 1)
        if step < ledger.shape[1]:
            ledger[row, step, 0], ledger[row, step, 1] = growth - 1, traded
        clock[row, 0], record.terminated = bar + 1, growth == RUIN
        record.truncated = bar + 1 == clock[row, 1] and not (options.closing or record.terminated)
        _show(row, record.steps, arrays, history, options.synthetic)
