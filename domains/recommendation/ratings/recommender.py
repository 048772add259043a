"""A saved policy at work, in the user's own ids and with no simulator."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rlapps import InputError, load_policy

from .simulator import NO_CLICK_WEIGHT, describe, directions, remember
from .tastes import FACTORS


class Recommender:
    def __init__(self, folder: str | Path) -> None:
        """`folder` is what `rlapps train recommendation/ratings` saved."""
        self._policy = load_policy(folder)
        if "facts" not in (saved := self._policy.attachments):
            raise InputError(f"{folder} was not trained on recommendation/ratings.")
        users, self._names, self._patience, self._boredom = json.loads(saved["facts"].tobytes())
        self._users, self._items = ({name: index for index, name in enumerate(own)} for own in (users, self._names))
        self._catalogue = (saved["users"], saved["items"], directions(saved["items"]), saved["popularity"], np.zeros(0))
        self._rated, self._offsets = saved["rated"], saved["offsets"]

    def slate(self, user: Any, items: Iterable[Any] | None = None, clicked: Iterable[Any] = ()) -> list[str]:
        """For this user, or with None a new one, after the items `clicked` so far in the session.

        It chooses among `items`; by default, all that the user has neither rated nor clicked.
        """
        taste, recent = np.zeros(FACTORS + 1, np.float32), np.zeros(FACTORS, np.float32)
        known = [self._find(self._items, "item", item) for item in clicked]
        for item in known:
            remember(recent, self._catalogue[2][item])
        if user is not None:
            index = self._find(self._users, "user", user)
            taste, known = self._catalogue[0][index], [*known, *self._rated[slice(*self._offsets[index : index + 2])]]
        offered = np.setdiff1d(np.arange(len(self._names)), known)
        if items is not None:
            offered = np.unique([self._find(self._items, "item", item) for item in items])
        if len(offered) < (picks := self._policy.spaces.picks):
            raise InputError(f"A slate has {picks} places, and there are only {len(offered)} items to choose from.")
        columns = np.zeros((len(offered), len(self._policy.spaces.columns)), np.float32)
        describe(taste, recent, offered, self._catalogue, self._boredom, columns)
        context = [self._patience, NO_CLICK_WEIGHT, -1]
        slate = self._policy.predict({"candidates": columns, "context": context, "action_mask": np.ones(len(offered))})
        return [self._names[item] for item in offered[slate]]

    @staticmethod
    def _find(known: dict[str, int], kind: str, name: Any) -> int:
        if str(name) not in known:
            raise InputError(f"The ratings have no {kind} {name!r}.")
        return known[str(name)]
