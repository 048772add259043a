"""A scoring formula: a weighted sum of a few candidate columns, of which the highest wins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlapps import Array, Observation, Spaces, setting

from ..controls import top
from .distillation import DistillationSettings, Distiller, Student

MOST_DECISIONS, NEWTON_STEPS, RIDGE, LEAST_GAIN = 10_000, 8, 1e-5, 0.002


class Formula(Student):
    def act(self, observation: Observation, rows: Array) -> Array:
        weights = np.array([self.learned["weights"].get(column, 0) for column in self.spaces.columns])
        scores = np.where(observation.mask, observation.candidates @ weights, -np.inf)
        return top(scores, self.spaces.picks) if self.spaces.picks else scores.argmax(1)

    def fit(self, seen: Observation, actions: Array, settings: Any, action_names: Sequence[str]) -> None:
        """Adds the column that best explains the choices, one at a time, in a conditional logit model."""
        kept = np.linspace(0, len(actions) - 1, min(len(actions), MOST_DECISIONS)).astype(int)
        mask, chosen = seen.mask[kept], actions[kept].reshape(len(kept), -1)[:, 0].clip(0, seen.mask.shape[1] - 1)
        owners, candidates = mask.nonzero()[0], seen.candidates[kept].astype(float)
        gaps = candidates[mask] - candidates[np.arange(len(kept)), chosen][owners]  # from the chosen row
        spreads = np.sqrt(np.square(gaps).mean(0))
        gaps, starts = gaps / np.where(spreads, spreads, 1), np.searchsorted(owners, np.arange(len(kept)))
        terms, weights, loss = list[int](), np.zeros(0), np.inf
        while len(terms) < settings.terms and (rest := [int(c) for c in np.flatnonzero(spreads) if c not in terms]):
            fits = [_logit(gaps[:, [*terms, column]], owners, starts, np.append(weights, 0)) for column in rest]
            best = int(np.argmin([fit[0] for fit in fits]))
            if fits[best][0] > loss - LEAST_GAIN:
                break
            terms, (loss, weights) = [*terms, rest[best]], fits[best]
        names, sizes = [self.spaces.columns[term] for term in terms], np.abs(weights)
        # Rounded, so that what is printed is what is tested.
        rounded = [float(f"{weight:.3g}") for weight in weights / spreads[terms]]
        shares = (sizes / (sizes.sum() or 1)).tolist()
        self.learned = {
            "weights": dict(zip(names, rounded, strict=True)),
            "importances": dict(zip(names, shares, strict=True)),
        }

    def describe(self) -> list[str]:
        terms = [f"  {weight:+g} x {name}" for name, weight in self.learned["weights"].items()]
        return ["Take the legal candidate with the highest sum of:", *terms, self.importance_line()]


def _logit(gaps: Array, owners: Array, starts: Array, weights: Array) -> tuple[float, Array]:
    """Newton's method, which halves any step that does not help."""
    best, kept, step = np.inf, weights, np.zeros_like(weights)
    for _ in range(NEWTON_STEPS):
        odds = np.exp((gaps @ (weights := kept - step)).clip(-50, 50))
        totals = np.add.reduceat(odds, starts)
        if (loss := float(np.log(totals).mean() + RIDGE * weights @ weights / 2)) > best:
            step = step / 2
            continue
        shares = gaps * (odds / totals[owners])[:, None]
        means = np.add.reduceat(shares, starts)
        curvature = (shares.T @ gaps - means.T @ means) / len(starts) + RIDGE * np.eye(len(weights))
        best, kept, step = loss, weights, np.linalg.solve(curvature, means.mean(0) + RIDGE * weights)
    return best, kept


class FormulaDistiller(Distiller):
    """Distils a policy into a weighted sum of a few candidate columns."""

    class Settings(DistillationSettings):
        terms: int = setting(8, "The most terms", ge=1, le=100)

    actions, observations = ("discrete", "slate"), ("candidates", "graph")

    def policy(self, spaces: Spaces) -> Formula:
        return Formula(spaces)
