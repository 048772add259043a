"""Bidding rules, each fitted to training episodes; and the bound of hindsight."""

import numpy as np

from rlapps import Array, Fields, InputError, Problem, Solution, batched, jit

from .market import CLICK, HIGHEST, PRICE, RATE, BiddingSettings
from .simulator import figures

MOST_ENTRIES = 50_000_000


def _action(seen: Fields, ticks: Array | float) -> Array:
    return np.log(np.maximum(ticks, 1e-3) / seen.settings.linear_bid) - seen.log_worth


@batched
def constant(seen: Fields, bid: float = 0.0) -> Array:
    """The same bid for all; by default the best in training."""
    return _action(seen, bid / seen.settings.tick or seen.settings.constant_bid)


@batched
def linear(seen: Fields, bid: float = 0.0) -> float:
    """In proportion to the click rate, with this bid for the average one; by default the best in training."""
    return np.log(bid / seen.settings.tick / seen.settings.linear_bid) if bid else 0.0


@batched
def pacing(seen: Fields, gain: float = 1.0) -> Array:
    """The linear bid, raised or lowered to spend the budget in step with the expected volume."""
    return np.log(seen.settings.pacing_bid / seen.settings.linear_bid) + gain * seen.pace


@batched
def rlb(seen: Fields) -> Array:
    """Cai et al.'s dynamic program over the auctions and the budget that are left."""
    settings = seen.settings
    rates = settings.mean_rate * np.exp(seen.log_worth[:, 0].astype(float))
    ahead = (seen.auctions_left[:, 0].round().astype(int) - 1).clip(0, settings.auctions)
    left, first_price = seen.budget_left[:, 0].astype(int), settings.auction == "first-price"
    values, winning = settings.rlb_table
    return _action(seen, _bids(values, winning, ahead, left, rates, first_price)[:, None])


def value_table(settings: BiddingSettings) -> tuple[Array, Array]:
    if (settings.auctions + 1) * (settings.ticks + 1) > MOST_ENTRIES:
        raise InputError(f"rlb's table of auctions x budget would pass the limit of {MOST_ENTRIES:,} entries.")
    auctions, counts = settings.training
    prices = np.ceil(auctions[np.arange(auctions.shape[1]) < counts[:, None], PRICE]).clip(max=HIGHEST + 1).astype(int)
    chances = (np.bincount(prices, minlength=HIGHEST + 2) + 1) / (len(prices) + HIGHEST + 2)
    first_price = settings.auction == "first-price"
    return solve(
        chances[:-1], settings.mean_rate, settings.auctions, int(settings.ticks), first_price
    ), chances.cumsum()


@jit
def solve(chances: Array, rate: float, auctions: int, budget: int, first_price: bool) -> Array:
    """The expected clicks with each count of auctions and each budget left, if all have the mean click rate."""
    values = np.zeros((auctions + 1, budget + 1))
    for count in range(1, auctions + 1):
        for left in range(budget + 1):
            best = total = winning = 0.0
            for price in range(min(left + 1, len(chances))):
                gain = rate + values[count - 1, left - price] - values[count - 1, left]
                if gain < 0:
                    break
                total, winning = total + chances[price] * gain, winning + chances[price]
                best = max(best, winning * gain)
            values[count, left] = values[count - 1, left] + (best if first_price else total)
    return values


@jit
def _bids(values: Array, winning: Array, ahead: Array, left: Array, rates: Array, first_price: bool) -> Array:
    bids = np.zeros(len(rates))
    for row in range(len(rates)):
        best = 0.0
        for price in range(1, min(left[row], HIGHEST) + 1):
            gain = rates[row] + values[ahead[row], left[row] - price] - values[ahead[row], left[row]]
            if gain < 0:
                break
            if not first_price or winning[price] * gain > best:
                bids[row], best = price, winning[price] * gain
    return bids


def hindsight(problem: Problem) -> Solution:
    """Buys auctions at their prices in order of worth for money, the last one in part."""
    bidding, settings = problem.simulator(), problem.settings
    auctions = bidding.auctions[0, : bidding.counts[0]].astype(float)
    auctions = auctions[np.argsort(auctions[:, PRICE] / auctions[:, RATE].clip(min=1e-30))]
    prices = auctions[:, PRICE]
    bought = ((settings.ticks - prices.cumsum() + prices + 1e-12) / (prices + 1e-12)).clip(0, 1)
    worth, spent, clicks = bought @ auctions[:, [RATE, PRICE, CLICK]]
    return Solution({"return": worth, **figures(settings, worth, spent, bought.mean(), clicks)})
