"""One auction a step. The action is the logarithm of a factor on the tuned linear bid."""

from typing import Any

import numpy as np

from rlapps import Array, Episodes, Kernel, Spaces, lean_jit

from .market import CLICK, PRICE, RATE, TIME, BiddingSettings, pace, settle, volume_left

FIELDS = ("log_worth", "pace", "budget_left", "auctions_left", "time", "time_sine", "time_cosine", "recent_wins")
REACH = 6.0
LEFT, WINS, CLICKS = range(3)  # accounts


class Bidding(Kernel):
    recorded_episodes = 1

    def __init__(self, settings: BiddingSettings, size: int, episodes: Episodes) -> None:
        super().__init__(Spaces.continuous(FIELDS, [-REACH], [REACH]), size)
        self.settings, self.accounts = settings, np.zeros((size, 3))
        self.auctions, self.counts = np.zeros((size, settings.longest, 4), np.float32), np.zeros(size, np.int64)
        self.spending = np.zeros(settings.longest)  # of the first row
        self.terms = (
            settings.ticks,
            float(settings.auctions),
            settings.rhythm,
            settings.mean_rate,
            settings.linear_bid,
        )
        self.arrays = (self.auctions, self.counts, self.accounts, self.observation.context)

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.settings.deal(episodes, rows, self.auctions, self.counts)
        self.accounts[rows], self.observation.context[rows] = (self.settings.ticks, 0, 0), 0
        self.accounts[rows, CLICKS] = 0 * self.auctions[rows, 0, CLICK]  # NaN where real clicks are not known
        _start(rows, self.arrays, self.terms)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.arrays, self.terms, self.settings.auction == "first-price", self.spending)

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        left, wins, clicks = self.accounts[rows].T
        return figures(
            self.settings, self.status["total"][rows], self.settings.ticks - left, wins / self.counts[rows], clicks
        )

    def spend_curve(self, row: int) -> dict[str, Array]:
        steps = self.status["steps"][row] * (row == 0)
        return {"time": self.auctions[row, :steps, TIME].copy(), "spent": self.spending[:steps] / self.settings.ticks}

    def tables(self, row: int) -> dict[str, dict[str, Array]]:
        return {"spend": self.spend_curve(row)}


def figures(settings: BiddingSettings, worth: Any, spent: Any, win_rate: Any, clicks: Any) -> dict[str, Any]:
    costs = {"spent": spent / settings.ticks, "cost_per_click": spent * settings.tick / np.where(worth, worth, np.nan)}
    return {"expected_clicks": worth, "win_rate": win_rate, "clicks": clicks, **costs}


@lean_jit
def _show(row: int, index: int, arrays: Any, terms: Any) -> None:
    (auctions, _, accounts, context), (budget, usual, shift, mean_rate, _) = arrays, terms
    time, left = auctions[row, index, TIME], accounts[row, LEFT]
    ahead, angle = volume_left(time, shift), np.float32(2 * np.pi) * time
    context[row, 0] = np.log(auctions[row, index, RATE] / mean_rate + 1e-9)
    context[row, 1] = np.log(pace(left / budget, ahead))
    context[row, 2], context[row, 3], context[row, 4] = left, usual * ahead, time
    context[row, 5], context[row, 6] = np.sin(angle), np.cos(angle)


@lean_jit
def _start(rows: Array, arrays: Any, terms: Any) -> None:
    for row in rows:
        _show(row, 0, arrays, terms)


@lean_jit
def _advance(actions: Array, status: Array, arrays: Any, terms: Any, first_price: bool, spending: Array) -> None:
    auctions, counts, accounts, context = arrays
    for row in range(len(status)):
        record = status[row]
        if not record.live:
            continue
        auction, bid = auctions[row, record.steps - 1], terms[4] * np.exp(np.float64(actions[row, 0]) + context[row, 0])
        paid = settle(bid, auction[PRICE], accounts[row, LEFT], first_price)
        if paid >= 0:
            record.reward, accounts[row, LEFT] = auction[RATE], accounts[row, LEFT] - paid
            accounts[row, WINS], accounts[row, CLICKS] = accounts[row, WINS] + 1, accounts[row, CLICKS] + auction[CLICK]
        if row == 0:
            spending[record.steps - 1] = terms[0] - accounts[row, LEFT]
        context[row, 7] += ((paid >= 0) - context[row, 7]) * 20 / max(terms[1], 20)
        record.terminated = record.steps >= counts[row]
        _show(row, record.steps - record.terminated, arrays, terms)
