"""Backward Q-learning by least squares, as in the analysis of sequential trials (Murphy, 2005)."""

from collections.abc import Mapping, Sequence

import numpy as np

from rlapps import (
    Array,
    InputError,
    Log,
    LogLearner,
    LogSettings,
    Observation,
    Scenario,
    Spaces,
    TrainedPolicy,
    setting,
    unknown,
)

MOST_STAGES = 20


class Regime(TrainedPolicy):
    """At each stage, Q is a main part plus the action's contrast. Both are linear, and the contrasts add up to 0."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces, self.time_varying = spaces, "stage" not in spaces.context
        self.load({"main": np.zeros(0), "contrasts": np.zeros(0), "offered": np.zeros(0)})

    def load(self, arrays: Mapping[str, Array]) -> None:
        # (stages, 1 + fields), (stages, actions, 1 + fields) and (stages, actions)
        self.main, self.contrasts, self.offered = arrays["main"], arrays["contrasts"], arrays["offered"]

    def arrays(self) -> dict[str, Array]:
        return {"main": self.main.copy(), "contrasts": self.contrasts.copy(), "offered": self.offered.copy()}

    def action_values(self, observation: Observation, steps: int | Array) -> Array:
        context, _, mask = observation
        stages = np.full(len(mask), steps) if self.time_varying else context[:, self.spaces.context.index("stage")]
        stages, terms = stages.astype(int).clip(0, len(self.main) - 1), np.column_stack([np.ones(len(mask)), context])
        values = np.einsum("nf,naf->na", terms, self.main[stages, None] + self.contrasts[stages])
        return np.where(mask, np.where(self.offered[stages], values, -1e300), -np.inf)

    def begin(self, keys: Array) -> None:
        self._steps = np.zeros(len(keys), np.int64)

    def act(self, observation: Observation, rows: Array) -> Array:
        self._steps[rows] += 1
        return self.action_values(observation, self._steps[rows] - 1).argmax(1)

    def probabilities(self, observation: Observation, step: int) -> Array:
        return self.action_values(observation, step).argmax(1)[:, None] == np.arange(observation.mask.shape[1])

    def values(self, observation: Observation) -> Array:
        return self.action_values(observation, 0).max(1)

    def describe(self) -> list[str]:
        lines, names = [], self.spaces.labels or range(self.spaces.choices)
        for stage, (main, contrasts, offered) in enumerate(zip(self.main, self.contrasts, self.offered, strict=True)):
            first, *others = actions = np.flatnonzero(offered)
            if len(others) == 1:
                ours, formula = names[others[0]], self._formula(contrasts[others[0]])
                lines.append(f"Stage {stage + 1}: give {ours} if {formula} > 0, and otherwise {names[first]}.")
                lines.append(f"  Q = {self._formula(main)}, plus that sum for {ours} or minus it for {names[first]}")
            else:
                lines.append(
                    f"Stage {stage + 1}: give the action with the highest score. Q = {self._formula(main)}, plus:"
                )
                lines += [f"  {names[action]}: {self._formula(contrasts[action])}" for action in actions]
        return lines

    def _formula(self, coefficients: Array) -> str:
        terms = zip(coefficients[1:], self.spaces.context, strict=True)
        return f"{coefficients[0]:.8g}" + "".join(f" {'-+'[int(c > 0)]} {abs(c):.8g} {name}" for c, name in terms if c)


class RegressionQ(LogLearner):
    """Backward Q-learning by least squares, for trials with a few stages. It prints its regime."""

    class Settings(LogSettings.with_defaults(prior="random", explore=0.0)):  # type: ignore[misc]
        main: tuple[str, ...] = setting(
            (), "Each stage's terms of the main part, as a+b,a+c; by default all that is known"
        )
        contrast: tuple[str, ...] = setting((), "The same for the terms that tailor the action")

    actions, observations, masks = ("discrete",), ("finite", "vector"), True

    def misfit(self, scenario: Scenario) -> str:
        return super().misfit(scenario) or (
            "it needs named fields" if len(scenario.spaces.context) != scenario.spaces.width else ""
        )

    def policy(self, spaces: Spaces) -> Regime:
        return Regime(spaces)

    def fit(self, log: Log, rng: np.random.Generator) -> Regime:
        regime, spaces = self.policy(log.spaces), log.spaces
        if (stages := int(log.lengths.max())) > MOST_STAGES:
            raise InputError(
                f"regression-q fits each stage on its own, up to {MOST_STAGES}, and this log has {stages}."
            )
        if not regime.time_varying and (log.seen.context[log.states, spaces.context.index("stage")] != log.steps).any():
            raise InputError("For regression-q, a field named stage must count an episode's rows from 0.")
        main, contrasts = np.zeros((stages, 1 + spaces.width)), np.zeros((stages, spaces.choices, 1 + spaces.width))
        regime.load({"main": main, "contrasts": contrasts, "offered": np.zeros((stages, spaces.choices), np.bool_)})
        for stage in reversed(range(stages)):
            rows = np.flatnonzero(
                (log.steps == stage) & ~(log.censored[log.episodes] & np.isin(np.arange(len(log)), log.lasts))
            )
            outcomes, going_on = log.rewards[rows], ~np.isin(rows, log.lasts)
            later = regime.action_values(log.seen.take(log.following[rows[going_on]]), stage + 1).max(1)
            outcomes[going_on] += log.discounts[rows[going_on]] * later
            terms = np.column_stack([np.ones(len(rows)), log.seen.context[log.states[rows]]])
            common, tailoring = (
                self._terms(typed, log, stage, terms) for typed in (self.settings.main, self.settings.contrast)
            )
            first, *others = offered = np.unique(log.actions[rows]) if len(rows) else [0]
            signs = [(log.actions[rows] == action) - 1.0 * (log.actions[rows] == first) for action in others]
            design = np.hstack([terms[:, common], *(sign[:, None] * terms[:, tailoring] for sign in signs)])
            fitted = np.linalg.lstsq(design, outcomes, rcond=None)[0]
            main[stage, common], regime.offered[stage, offered] = fitted[: len(common)], True
            for action, own in zip(others, fitted[len(common) :].reshape(-1, len(tailoring)), strict=True):
                contrasts[stage, action, tailoring] = own
                contrasts[stage, first, tailoring] -= own
        return regime

    def _terms(self, typed: Sequence[str], log: Log, stage: int, terms: Array) -> list[int]:
        """Their columns, the intercept first. By default, those that vary at this stage."""
        if not typed:
            return [0, *np.flatnonzero((terms != terms[:1]).any(0))]
        names, columns = [name.casefold() for name in log.spaces.context], [0]
        for word in filter(
            None, (word.strip() for word in typed[min(stage, len(typed) - 1)].split("+") if word != "1")
        ):
            key = word.casefold()
            found = [
                index
                for index, name in enumerate(names)
                if key in (name, name.partition("=")[0], name.removesuffix("_missing"))
            ]
            if not found:
                raise unknown("term", word, log.spaces.context)
            if log.stage_fields and log.spaces.context[found[0]] not in log.stage_fields[stage]:
                raise InputError(f"{word} is not known yet at stage {stage + 1}.")
            columns += [1 + index for index in found]
        return columns
