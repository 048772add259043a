"""SlateQ (Ie et al., 2019): a slate is worth its items' values, weighted by the chance that each is chosen."""

from typing import Any

import numpy as np
from torch import Tensor

from rlapps import Array, Batch, Scenario, Spaces, Training, setting

from ..controls import top
from ..networks.encoder import Encoder, Inputs
from ..networks.layers import Mlp, spread
from ..networks.policy import ActingNetwork
from .off_policy import ReplayLearner, ReplaySettings

WEIGHT, NO_CLICK, CLICKED = "choice_weight", "no_click_weight", "last_click"
ROUNDS = 3  # of Dinkelbach's method, which ends after two or three


class ItemValues(ActingNetwork):
    """The value of a step with no click, and what a click on each item adds to that."""

    def __init__(self, spaces: Spaces, encoder: Encoder, settings: Any) -> None:
        super().__init__()
        self.picks, self._encoder = spaces.picks, encoder
        self.column, self.field = spaces.columns.index(WEIGHT), spaces.context.index(NO_CLICK)
        self.fields, self.columns = len(spaces.context), len(spaces.columns)
        self.base = Mlp(self.fields, settings.hidden, 1, settings.activation, gain=0.1)
        self.gain = Mlp(encoder.row_width, settings.hidden, 1, settings.activation, gain=0.1)

    def idle(self, inputs: Inputs) -> Tensor:
        return self.base.forward(self.tensor(inputs.state[:, : self.fields].copy()))[:, 0]

    def best(self, inputs: Inputs) -> tuple[Array, Array]:
        """The best slate, and what it adds to the value of no click."""
        gains = spread(self.gain.forward(self.tensor(inputs.rows))[:, 0], self.tensor(inputs.mask)).cpu().numpy()
        weights, encoder = np.zeros_like(gains), self._encoder
        weights[inputs.mask] = encoder.unscaled(inputs.rows[:, self.column], self.column).clip(min=1e-9)
        nothing = encoder.unscaled(inputs.state[:, self.field], self.columns + self.field)
        worth = np.zeros(len(gains), np.float32)
        for _ in range(ROUNDS):
            slate = top(np.where(inputs.mask, weights * (gains - worth[:, None]), -np.inf), self.picks)
            shown, added = (np.take_along_axis(values, slate, 1) for values in (weights, gains))
            worth = (shown * added).sum(1) / (nothing + shown.sum(1))
        return slate, worth

    def act(self, inputs: Inputs) -> Array:
        return self.best(inputs)[0]


class SlateQ(ReplayLearner[ItemValues]):
    """Q-learning of each item's long-term value, for slates where the user's choice weights are known."""

    class Settings(ReplaySettings.with_defaults(hidden=(32, 32), envs=128, round=1024, updates=4, minibatch=512)):  # type: ignore[misc]
        epsilon: float = setting(0.05, "The last chance of a random slate", ge=0, le=1)

    actions, observations, quick_steps = ("slate",), ("candidates",), 3_000_000

    def misfit(self, scenario: Scenario) -> str:
        spaces = scenario.spaces
        named = WEIGHT in spaces.columns and {NO_CLICK, CLICKED} <= set(spaces.context)
        plain = self.settings.network in ("auto", "scorer") and self.settings.n_step == 1
        reason = "it takes the network scorer, and n_step=1" * (not plain)
        return (
            super().misfit(scenario)
            or reason
            or f"it needs the column {WEIGHT} and the fields {NO_CLICK} and {CLICKED}" * (not named)
        )

    def network(self, spaces: Spaces, encoder: Encoder) -> ItemValues:
        return ItemValues(spaces, encoder, self.settings)

    def explore(self, network: ItemValues, inputs: Inputs, training: Training, rng: np.random.Generator) -> Array:
        epsilon = max(1 - 10 * (1 - training.remaining), self.settings.epsilon)
        anything = top(inputs.mask + rng.random(inputs.mask.shape), network.picks)
        return np.where(rng.random((len(anything), 1)) < epsilon, anything, network.act(inputs))

    def remembered(self, actions: Array, batch: Batch) -> Array:
        """The candidate that was clicked, or -1."""
        place = batch.observation.context[:, [batch.spaces.context.index(CLICKED)]].astype(np.int64)
        return np.where(place >= 0, np.take_along_axis(actions, place, 1), -1)

    def futures(self, network: ItemValues, targets: list[ItemValues], after: Inputs) -> Tensor:
        return (targets[0].idle(after) + network.tensor(targets[0].best(after)[1]))[:, None]

    def losses(
        self, network: ItemValues, before: Inputs, actions: Tensor, wanted: Tensor, useless: Tensor
    ) -> tuple[Tensor, Tensor]:
        clicked = actions[:, 0]
        places = before.mask.cumsum().reshape(before.mask.shape) - 1
        rows = before.rows[places[np.arange(len(places)), clicked.cpu().numpy()]]
        errors = network.idle(before) + (clicked >= 0) * network.gain.forward(network.tensor(rows))[:, 0] - wanted[:, 0]
        return errors.square(), errors.detach().abs()
