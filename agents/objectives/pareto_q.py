"""Pareto Q-learning (Van Moffaert and Nowe, 2014), for small problems with no chance in them."""

from collections.abc import Mapping

import numpy as np

from rlapps import (
    Array,
    JobError,
    LearnerSettings,
    Observation,
    Scenario,
    Spaces,
    TrainedPolicy,
    Training,
    setting,
    undominated,
)

from ..experience import Stream
from ..tabular.tables import TableLearner, explore, numbered

END, MOST_POINTS, MOST_STATES = -1, 100, 5000
Moves = dict[int, dict[int, tuple[Array, int]]]  # state -> action -> its rewards, and the next state


class FrontPolicy(TrainedPolicy):
    """A plan for each point of the front. It follows the one that is set, or else draws one for each episode."""

    remembers = True

    def __init__(self, spaces: Spaces, point: int | None) -> None:
        self.point, self.front, self.plans = point, np.zeros((1, 2)), np.zeros((1, 1), np.int64)

    def begin(self, keys: Array) -> None:
        super().begin(keys)
        rows, self._steps = np.arange(len(keys)), np.zeros(len(keys), np.int64)
        drawn = self.noise(rows, 1)[:, 0] * len(self.front) if self.point is None else np.full(len(keys), self.point)
        self._points = drawn.astype(np.int64).clip(max=len(self.front) - 1)

    def act(self, observation: Observation, rows: Array) -> Array:
        self._steps[rows] += 1
        return self.plans[self._points[rows], self._steps[rows].clip(max=self.plans.shape[1]) - 1]

    def describe(self) -> list[str]:
        return [f"point={index}: {', '.join(f'{value:g}' for value in own)}" for index, own in enumerate(self.front)]

    def arrays(self) -> dict[str, Array]:
        return {"front": self.front.copy(), "plans": self.plans.copy()}

    def load(self, arrays: Mapping[str, Array]) -> None:
        self.front, self.plans = arrays["front"], arrays["plans"]


class ParetoQ(TableLearner):
    """Keeps a set of undominated returns for each state and action, so it finds points that no weights reach."""

    class Settings(LearnerSettings.with_defaults(keep="last")):  # type: ignore[misc]
        point: int | None = setting(
            None, "The point of the front to play, from 0; by default any, for each episode", ge=0
        )
        envs: int = setting(1, "Episodes played side by side", ge=1, le=4096)

    trades_off, quick_steps = "front", 20_000

    def misfit(self, scenario: Scenario) -> str:
        fits = scenario.sample_batch.objectives and np.prod(scenario.spaces.levels) <= MOST_STATES
        return super().misfit(scenario) or f"it needs objectives, and at most {MOST_STATES:,} states" * (not fits)

    def policy(self, spaces: Spaces) -> FrontPolicy:
        return FrontPolicy(spaces, self.settings.point)

    def train(self, training: Training) -> None:
        levels, policy, stream = (
            training.spaces.levels,
            self.policy(training.spaces),
            Stream(training, self.settings.envs),
        )
        batch, tries = stream.batch, np.zeros((np.prod(levels), training.spaces.choices))
        moves: Moves = {}
        first, rng, longest = int(numbered(batch.observation.context, levels)[0]), training.rng(), 1
        for _ in range(-(-training.steps // batch.size)):  # it always takes the action that it has tried least
            states = numbered(batch.observation.context, levels)
            actions = explore(-tries[states], 0, rng, batch.observation.mask)
            ended = stream.step(actions)
            tries[states, actions] += 1
            reached = np.where(batch.terminated, END, numbered(batch.observation.context, levels))
            for state, action, rewards, after in zip(
                states, actions, batch.reward_parts().copy(), reached, strict=True
            ):
                known = moves.setdefault(state, {}).setdefault(action, (rewards, after))
                if known[1] != after or (known[0] != rewards).any():
                    raise JobError("pareto-q needs a problem with no chance in it, and one action had two outcomes.")
            longest = max(longest, batch.status["steps"].max())
            if len(ended):
                stream.restart(ended)
        policy.front, policy.plans = _plans(moves, first, longest)
        training.begin(policy)
        training.finish(training.steps)


def _plans(moves: Moves, first: int, horizon: int) -> tuple[Array, Array]:
    """Backs the sets up over the remembered steps until they settle. Each return carries the actions that earn it."""
    width = len(next(iter(moves[first].values()))[0])
    sets: dict[int, dict[tuple[float, ...], tuple[int, ...]]] = {END: {(0.0,) * width: ()}}
    for _ in range(horizon):
        before = dict(sets)
        for state, known in moves.items():
            found = {
                tuple((rewards + later).round(9)): (action, *plan)
                for action, (rewards, after) in known.items()
                for later, plan in before.get(after, {}).items()
            }
            points = sorted(found)
            best = [
                point for point, kept in zip(points, undominated(np.reshape(points, (-1, width))), strict=True) if kept
            ]
            sets[state] = {point: found[point] for point in best[:: 1 + len(best) // MOST_POINTS]}
        if all(sets[state].keys() == before.get(state, {}).keys() for state in moves):
            break
    if not sets[first]:
        raise JobError("No training episode came to an end, so pareto-q has no return to go by.")
    longest = max(map(len, sets[first].values()))
    return np.array(list(sets[first])), np.array(
        [[*plan, *[0] * (longest - len(plan))] for plan in sets[first].values()]
    )
