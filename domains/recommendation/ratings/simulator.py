"""A session: popular and well-liked items draw clicks, liked ones prolong it, and more of the same bores."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rlapps import Array, Episodes, Fields, InputError, batched, lean_jit, setting, uniform

from ..sessions import CLICKS, DIVERSITY, LAST_CLICK, QUALITY, TIME_LEFT, Sessions, SlateSettings, click
from .tastes import FACTORS, Tastes, predicted, read_tastes

NO_CLICK_WEIGHT, FAME, FADING, REFUND = 3.0, 0.5, 0.3, 0.7
USER, ITEMS, CHOICES = range(3)  # outside sources
SPLITS = {"train": (0, 1, 2), "validation": (3,), "test": (4,)}  # a user's number, modulo 5


class RatingsSettings(SlateSettings.with_defaults(candidates=20)):  # type: ignore[misc]
    file: Path | None = setting(None, "Your ratings: user, item, rating and optionally time; by default made-up ones")
    patience: float = setting(30, "The steps that a user stays for if nothing pleases or annoys", gt=0, le=10_000)
    boredom: float = setting(1.5, "What likeness to recent clicks takes from an item's appeal", ge=0, le=10)

    @cached_property
    def tastes(self) -> Tastes:
        tastes = read_tastes(self.file)
        if len(tastes.user_ids) < 5 or len(tastes.item_ids) < self.slate:
            raise InputError(f"{self.file} needs 5 users at least, and as many items as a slate has places.")
        return tastes

    def notes(self) -> list[str]:
        return [self.tastes.note]

    def attachments(self) -> dict[str, Array]:
        tastes = self.tastes
        facts = json.dumps([tastes.user_ids, tastes.item_ids, self.patience, self.boredom]).encode()
        return {name: getattr(tastes, name) for name in Tastes._fields[:5]} | {"facts": np.frombuffer(facts, np.uint8)}


class Ratings(Sessions):
    def __init__(self, settings: RatingsSettings, size: int, episodes: Episodes) -> None:
        tastes, self.settings = settings.tastes, settings
        offer = settings.model_copy(update={"candidates": min(settings.candidates, len(tastes.items))})
        super().__init__(offer, size, ["likeness", "appeal"], len(tastes.items))
        self.users, self.recent = np.zeros(size, np.int64), np.zeros((size, FACTORS), np.float32)
        self.state = [self.users, self.recent, self.tallies, self.shown, self.offered]
        self.arrays = (self.keys, *self.state, *self.observation[:2])
        reach = np.exp(tastes.popularity.astype(float) / 2).cumsum()  # better-known items are offered more often
        self.catalogue = (tastes.users, tastes.items, directions(tastes.items), tastes.popularity, reach / reach[-1])
        self._pools = {
            split: np.flatnonzero(np.isin(np.arange(len(tastes.users)) % 5, own)) for split, own in SPLITS.items()
        }

    def start(self, rows: Array, episodes: Episodes) -> None:
        self.tallies[rows] = self.shown[rows] = self.recent[rows] = 0
        self.observation.context[rows] = self.settings.patience, NO_CLICK_WEIGHT, -1
        _start(rows, self._pools[episodes.split], self.arrays, self.catalogue, self.settings.boredom)

    def advance(self, actions: Array) -> None:
        _advance(actions, self.status, self.arrays, self.catalogue, self.settings.boredom)


def directions(items: Array) -> Array:
    return items[:, :FACTORS] / np.linalg.norm(items[:, :FACTORS], axis=1, keepdims=True).clip(min=1e-9)


@lean_jit
def _likeness(one: Array, other: Array) -> float:
    total = 0.0
    for factor in range(FACTORS):
        total += one[factor] * other[factor]
    return total


@lean_jit
def describe(taste: Array, recent: Array, offered: Array, catalogue: Any, boredom: float, columns: Array) -> None:
    _, items, headings, popularity, _ = catalogue
    for choice, item in enumerate(offered):
        interest, likeness = predicted(taste, items[item]) - taste[FACTORS], max(_likeness(recent, headings[item]), 0)
        appeal = interest - boredom * likeness
        columns[choice, 0], columns[choice, 1] = interest, np.exp(min(appeal + FAME * popularity[item], 10))
        columns[choice, 2], columns[choice, 3], columns[choice, 4] = popularity[item], likeness, appeal


@lean_jit
def remember(recent: Array, heading: Array) -> None:
    for factor in range(FACTORS):
        recent[factor] += FADING * (heading[factor] - recent[factor])


@lean_jit
def _offer(row: int, step: int, arrays: Any, catalogue: Any, boredom: float) -> None:
    (keys, users, recent, _, _, offered, _, candidates), reach = arrays, catalogue[4]
    for choice in range(offered.shape[1]):
        draw, item, high = uniform(keys[row], ITEMS, step * offered.shape[1] + choice), 0, len(reach) - 1
        while item < high:
            middle = (item + high) // 2
            item, high = (middle + 1, high) if reach[middle] <= draw else (item, middle)
        earlier = 0
        while earlier < choice:  # one that is on offer already makes way for the next
            item, earlier = ((item + 1) % len(reach), 0) if offered[row, earlier] == item else (item, earlier + 1)
        offered[row, choice] = item
    describe(catalogue[0][users[row]], recent[row], offered[row], catalogue, boredom, candidates[row])


@lean_jit
def _start(rows: Array, pool: Array, arrays: Any, catalogue: Any, boredom: float) -> None:
    for row in rows:
        arrays[1][row] = pool[int(uniform(arrays[0][row], USER, 0) * len(pool))]
        _offer(row, 0, arrays, catalogue, boredom)


@lean_jit
def _advance(actions: Array, status: Array, arrays: Any, catalogue: Any, boredom: float) -> None:
    (keys, _, recent, tallies, shown, offered, context, candidates), headings = arrays, catalogue[2]
    for row in range(len(status)):
        record, slate, spent = status[row], actions[row], 1.0
        if not record.live:
            continue
        for place in range(len(slate)):
            item, closest = offered[row, slate[place]], 0.0
            for earlier in range(place):
                closest = max(closest, _likeness(headings[item], headings[offered[row, slate[earlier]]]))
            shown[row, item], tallies[row, DIVERSITY] = True, tallies[row, DIVERSITY] + (1 - closest) / len(slate)
        draw = uniform(keys[row], CHOICES, record.steps)
        context[row, LAST_CLICK] = place = click(draw, slate, candidates[row], NO_CLICK_WEIGHT)
        if place >= 0:
            record.reward, spent = 1, 1 - REFUND * np.tanh(candidates[row, slate[place], 4])
            tallies[row, CLICKS], tallies[row, QUALITY] = (
                tallies[row, CLICKS] + 1,
                tallies[row, QUALITY] + candidates[row, slate[place], 0],
            )
            remember(recent[row], headings[offered[row, slate[place]]])
        context[row, TIME_LEFT] -= spent
        record.terminated = context[row, TIME_LEFT] <= 0
        _offer(row, record.steps, arrays, catalogue, boredom)


@batched
def quality(seen: Fields, fame: float = 0.2) -> Array:
    """What the user will enjoy most, after boredom, with a little weight on what is popular."""
    return seen.appeal + fame * seen.popularity
