"""The auctions of an episode, drawn or from a user's log. Prices are in ticks, of which a bid has 300 at most."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from rlapps import Array, Episodes, InputError, Settings, lean_jit, normal, read_table, setting

HIGHEST = 300
RATE, PRICE, CLICK, TIME = range(4)  # of an auction: its predicted click rate, price, click, and share of the day
COLUMNS = {
    "click": ["clicked"],
    "price": ["market_price", "pay_price", "winning_price", "cost"],
    "click_rate": ["theta", "pctr", "ctr", "predicted_click_rate", "predicted_ctr"],
    "time": ["timestamp", "date", "datetime"],
}
SPLITS = {"train": (0.0, 0.6), "validation": (0.6, 0.8), "test": (0.8, 1.0)}
MAX_FILE_MB, TRAINING_AUCTIONS, HOURS = 1024, 200_000, 24
RATES, PRICES, DAYS = range(3)  # outside sources


class BiddingSettings(Settings):
    file: Path | None = setting(None, "Your auctions: price, click_rate, and optionally click and time")
    auction: Literal["second-price", "first-price"] = setting("second-price", "Whose bid a winner pays")
    auctions: int = setting(1000, "In an average episode", ge=2, le=100_000)
    budget: float | None = setting(None, "By default 2 an auction, or 1/32 of a log's prices", gt=0)
    shift: float = setting(1, "How far prices and volume move; 0 is steady", ge=0, le=1.5)

    @cached_property
    def log(self) -> tuple[Array, float]:
        """The auctions as whole episodes, and the price of a tick."""
        assert self.file
        table = read_table(self.file, COLUMNS, ["price"], limit_mb=MAX_FILE_MB, layouts=[list(COLUMNS)[:3]])
        if len(table) < 5 * self.auctions:
            raise InputError(
                f"{self.file} has {len(table):,} auctions, under 5 episodes. Set auctions={max(len(table) // 5, 2)}."
            )
        if "click_rate" not in table and "click" not in table:
            raise InputError(f"{self.file} needs a column click_rate or click, or an auction has no worth.")
        if "time" in table:
            table = table.take(np.argsort(table.moments("time"), kind="stable"))
        prices, early = table.numbers("price"), slice(int(SPLITS["train"][1] * len(table)))
        clicks = table.flags("click") if "click" in table else np.full(len(table), np.nan)
        rates = table.numbers("click_rate") if "click_rate" in table else np.full(len(table), clicks[early].mean())
        if "click_rate" in table:
            table.refuse(rates > 1, "click_rate", "must be from 0 to 1")
        if not (rates[early].any() and prices[early].any()):
            raise InputError(f"{self.file}: the first 60% of the auctions have no click rate or no price above 0.")
        whole = not (prices[early] % 1).any() and 30 <= prices[early].max() <= HIGHEST
        tick = 1.0 if whole else float(np.quantile(prices[early][prices[early] > 0], 0.99)) / HIGHEST
        times = np.arange(len(table)) % self.auctions / self.auctions
        log = np.column_stack([rates, prices / tick, clicks, times]).astype(np.float32)
        return log[: len(log) - len(log) % self.auctions].reshape(-1, self.auctions, 4), tick

    def logged(self, split: str) -> Array:
        episodes = self.log[0]
        return episodes[slice(*(round(share * len(episodes)) for share in SPLITS[split]))]

    @property
    def tick(self) -> float:
        return self.log[1] if self.file else 1.0

    @cached_property
    def ticks(self) -> float:
        """The budget."""
        usual = self.auctions * (self.logged("train")[..., PRICE].mean(dtype=float) / 32 if self.file else 2)
        return max(float(np.floor(self.budget / self.tick if self.budget else usual)), 1)

    @property
    def longest(self) -> int:
        return self.auctions if self.file else int(self.auctions * (1 + self.shift))

    def deal(self, episodes: Episodes, rows: Array, auctions: Array, counts: Array) -> None:
        if self.file:
            logged = self.logged(episodes.split)
            auctions[rows], counts[rows] = logged[episodes.numbers % len(logged)], self.auctions
        else:
            _draw(rows, episodes.keys, self.auctions, self.shift, auctions, counts)

    @cached_property
    def training(self) -> tuple[Array, Array]:
        """Training episodes, and their lengths, which the rules are fitted to."""
        count = max(TRAINING_AUCTIONS // self.auctions, 2)
        rows = np.arange(min(count, len(self.logged("train"))) if self.file else count)
        auctions, counts = np.zeros((len(rows), self.longest, 4), np.float32), np.zeros(len(rows), np.int64)
        self.deal(Episodes.of("train", rows), rows, auctions, counts)
        return auctions, counts

    @cached_property
    def mean_rate(self) -> float:
        return float(self.training[0][..., RATE].sum(dtype=float) / self.training[1].sum())

    @property
    def rhythm(self) -> float:
        """How far the volume is known to move through the day."""
        return 0.0 if self.file else self.shift

    def _tuned(self, bids: Array, power: float, gain: float) -> float:
        """The best of these bids for an average auction, times these powers of its worth and of the pace."""
        terms = (power, gain, self.mean_rate, self.ticks, self.rhythm, self.auction == "first-price")
        return float(bids[np.argmax([_replay(*self.training, bid, terms) for bid in bids])])

    @cached_property
    def linear_bid(self) -> float:
        return self._tuned(np.geomspace(1, HIGHEST, 80), 1.0, 0.0)

    @cached_property
    def constant_bid(self) -> float:
        return self._tuned(np.geomspace(1, HIGHEST, 80), 0.0, 0.0)

    @cached_property
    def pacing_bid(self) -> float:
        return self._tuned(self.linear_bid * np.geomspace(0.6, 1.5, 16), 1.0, 1.0)

    @cached_property
    def rlb_table(self) -> Any:
        from .rules import value_table

        return value_table(self)

    def test_episodes(self) -> list[str] | None:
        if not self.file:
            return None
        count, tested = len(self.log[0]), len(self.logged("test"))
        return [f"auctions {n * self.auctions + 1} to {(n + 1) * self.auctions}" for n in range(count - tested, count)]

    def notes(self) -> list[str]:
        if not self.file:
            return []
        budget = f"The budget is {self.ticks * self.tick:,.6g} an episode."
        return [
            f"The log is split in order: 60% to train on, 20% to validate, 20% to test. {budget}",
            "A log of won auctions hides the prices of those that were lost, so it makes the market look cheaper.",
        ]


@lean_jit
def volume_left(time: float, shift: float) -> float:
    """The share of an average day's auctions that come after this time. The evening is busiest."""
    return 1 - time + 0.6 * shift / (2 * np.pi) * (np.cos(2 * np.pi * (time - 0.5)) + 1)


@lean_jit
def _draw(rows: Array, keys: Array, usual: int, shift: float, auctions: Array, counts: Array) -> None:
    for index, row in enumerate(rows):
        key, time, count, hour, wander = keys[index], 0.0, 0, -1, 0.0
        level, crowd = 0.3 * normal(key, DAYS, 0), usual * np.exp(0.2 * shift * normal(key, DAYS, 1))
        while time < 1 - 1e-9 and count < auctions.shape[1]:
            while hour < int(time * HOURS):
                hour += 1
                wander = 0.7 * wander + 0.12 * normal(key, DAYS, 2 + hour)
            dearness, worth = (
                shift * (level + wander + 0.5 * np.sin(2 * np.pi * (time - 0.2))),
                normal(key, RATES, count),
            )
            rival = 0.35 * worth + np.sqrt(1 - 0.35**2) * normal(key, PRICES, count)
            auctions[row, count, RATE], auctions[row, count, CLICK] = np.exp(-5.616 + 0.394 * worth), np.nan
            auctions[row, count, PRICE] = min(max(np.round(np.exp(3.414 + 1.151 * rival + dearness)), 1), HIGHEST)
            auctions[row, count, TIME] = time
            time, count = time + 1 / (crowd * (1 + 0.6 * shift * np.sin(2 * np.pi * (time - 0.5)))), count + 1
        counts[row] = count


@lean_jit
def settle(bid: float, price: float, left: float, first_price: bool) -> float:
    """What is paid, or -1 if the auction is lost. Bids are whole ticks."""
    bid = np.floor(min(bid, left, HIGHEST) + 1e-3)
    return -1.0 if bid < price else bid if first_price else price


@lean_jit
def pace(share_left: float, ahead: float) -> float:
    """Above 1, there is money to spare for the share of the volume that lies ahead."""
    return (share_left + 0.01) / (ahead + 0.01)


@lean_jit
def _replay(auctions: Array, counts: Array, bid: float, terms: Any) -> float:
    (power, gain, mean_rate, budget, rhythm, first_price), won = terms, 0.0
    for row in range(len(counts)):
        left = budget
        for auction in auctions[row, : counts[row]]:
            factor = (auction[RATE] / mean_rate if power else 1.0) * (
                pace(left / budget, volume_left(auction[TIME], rhythm)) if gain else 1.0
            )
            paid = settle(bid * factor, auction[PRICE], left, first_price)
            if paid >= 0:
                left, won = left - paid, won + auction[RATE]
    return won
