"""`estimate`: what would these policies have earned, going by this log? And can the log tell?"""

import hashlib
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ..errors import InputError
from ..files import file_name
from ..reports.estimates import LOGGED, Estimates
from ..reports.statistics import CONFIDENCE, holm, unseen_share
from ..scenario import Scenario, load_scenario
from ..settings import setting, validate
from ..simulators.randomness import Episodes
from ..simulators.spaces import Array
from ..studies.folder import RunFolder
from ..studies.provenance import versions
from .columns import LogColumns
from .estimators import Figure, Weights, average
from .log import Log
from .models import Models, Target
from .reading import read_log
from .targets import COLUMN, Candidate, for_learners, learn, read_candidate, target_of

Estimator = Literal[
    "direct", "importance-sampling", "per-decision", "weighted", "weighted-per-decision", "doubly-robust",
    "weighted-doubly-robust", "fitted-q",
]  # fmt: skip
LEAST_SAMPLE_SIZE, MOST_UNSUPPORTED = 100, 0.05


class EstimateOptions(LogColumns):
    estimator: Estimator = setting("weighted-doubly-robust", "The one that gives the verdict")
    discount: float = setting(1, "For each step", gt=0, le=1)
    scenario: str | None = setting(None, "The simulator that the log has the fields of, so that its rules can be named")
    settings: dict[str, Any] = setting({}, "That scenario's settings")
    margin: float | None = setting(None, "A difference that is too small to matter", ge=0)
    folds: int = setting(5, "A learner is scored on each of these parts, after learning from the others", ge=2, le=100)
    seed: int = setting(0, "For splitting and resampling the episodes", ge=0, lt=2**63)
    out: Path | None = setting(None, "The folder of the results")


def estimate(log: Any, policies: Any = None, **options: Any) -> Estimates:
    """`log` is a path or a DataFrame. Writes `summary.csv`, `report.html` and the learned policies to `out`."""
    asked = validate(EstimateOptions, {key: value for key, value in options.items() if value is not None}, "estimate")
    if asked.settings and not asked.scenario:
        raise InputError("--set changes a scenario's settings, so it needs --scenario.")
    name = Path(log).stem if isinstance(log, str | Path) else "log"
    folder = RunFolder(asked.out or Path("runs", file_name(f"{name}-estimate".lower())))
    scenario = load_scenario(asked.scenario, asked.settings) if asked.scenario else None
    spaces = scenario.probe(Episodes.of("test", [0])).spaces if scenario else None
    data = for_learners(read_log(log, spaces, **asked.model_dump(include=set(LogColumns.model_fields))), asked.discount)
    if len(data.lengths) < 2:
        raise InputError("The log has only one episode, and an interval needs two at least.")
    world = scenario or Scenario.of_spaces(data.spaces, "this log")
    typed = [policies] if callable(policies) or isinstance(policies, str | Path) else list(policies or [COLUMN])
    candidates = [read_candidate(one, data, world) for one in dict.fromkeys(typed)]
    for candidate in candidates:
        learn(candidate, data, world, asked.folds, asked.seed)
    summary, notes = _summarise(data, candidates, asked)
    files = {f"policies/{file_name(c.label)}/{name}": part for c in candidates for name, part in c.files.items()}
    record = {"log": str(log) if isinstance(log, str | Path) else "a DataFrame", "rows": len(data)}
    record |= {"episodes": len(data.lengths), "policies": [c.label for c in candidates], "versions": versions()}
    record |= {"options": asked.model_dump(mode="json", exclude={"out"}, exclude_defaults=True)}
    learned = {c.label: (folder.path / "policies" / file_name(c.label), c.words) for c in candidates if c.files}
    notice = scenario.domain.notice if scenario else ""
    results = Estimates(summary, [*data.notes, *notes], learned, record, folder.path, notice)
    files |= results.files()
    record["digest"] = hashlib.sha256(files["summary.csv"]).hexdigest()
    with folder:
        if earlier := folder.publish(files | {"estimate.json": json.dumps(record, indent=2).encode()}):
            print(f"{folder.path} held other results. They are now in {earlier}.", file=sys.stderr)
    return results


def _summarise(log: Log, candidates: Sequence[Candidate], asked: EstimateOptions) -> tuple[pd.DataFrame, list[str]]:
    judge = Judge(log, asked)
    rows = [judge.logged_row(), *(row for candidate in candidates for row in judge.rows(candidate))]
    summary = pd.DataFrame(rows)
    for _, family in summary.dropna(subset="p_value").groupby(summary.estimator.mask(summary.recommended, "")):
        summary.loc[family.index, "p_value"] = holm(family.p_value.to_numpy())
    summary.loc[summary.verdict.isin(["better", "worse"]) & (summary.p_value >= 1 - CONFIDENCE), "verdict"] = UNCLEAR
    if asked.minimise:  # back to the user's own sign
        for prefix, middle in (("", "mean"), ("difference_", "difference")):
            ends = [f"{prefix}low", f"{prefix}high"]
            summary[[middle, *ends]] = -summary[[middle, *reversed(ends)]].to_numpy()
    return summary, list(dict.fromkeys(judge.notes))


UNCLEAR = "no clear difference"


class Judge:
    def __init__(self, log: Log, asked: EstimateOptions) -> None:
        self.log, self.asked, self.models = log, asked, Models(log, asked.discount, asked.seed)
        plain = Weights(log, np.ones(len(log)), asked.discount)
        self.logged, self.returns = plain.normalised(plain.after, log.rewards), plain.total(log.rewards)
        self.behaviour = self.models.behaviour if log.behaviour is None else log.behaviour
        self.notes = ["Lower is better."] * asked.minimise
        if log.behaviour is None:
            self.notes.append(
                "The log has no probabilities, so they were fitted from the state. If anything else guided the "
                "actions, the estimates are biased, and no interval shows that."
            )
        if count := int(log.censored.sum()):
            self.notes.append(f"{count:,} censored episodes are taken to be like the others that got as far.")

    def logged_row(self) -> dict[str, Any]:
        count = len(self.log.lengths)
        low, high = self._interval(self.logged.value, self.logged.variance, count)
        row = {"policy": LOGGED, "estimator": "mean", "recommended": False}
        return row | {"mean": self.logged.value, "low": low, "high": high, "effective_sample_size": count}

    def rows(self, candidate: Candidate) -> list[dict[str, Any]]:
        log, target = self.log, target_of(candidate, self.log) if candidate.policies else None
        ratios = (target.chances[target.now, log.actions] if target else log.given["target"]) / self.behaviour
        weights = Weights(log, ratios, self.asked.discount)
        figures = weights.sampling()
        if target or {"q", "v"} <= log.given.keys():
            q, v = self.models.cross_fitted(target) if target else (log.given["q"], log.given["v"])
            figures |= weights.doubly_robust(q, v) | {"direct": average(v[log.firsts])}
        spreads = {name: self._spread(figure) for name, figure in figures.items()}
        if target:
            _, alone, lead = spreads["fitted-q"] = self.models.fitted_q(target, self.returns)
            spreads["direct"] = (self.models.direct(target), alone, lead)
        recommended = self._recommended(candidate, spreads)
        size, unsupported = weights.effective_sample_size, self._unsupported(target, ratios, weights)
        facts: dict[str, Any] = {"effective_sample_size": size, "unsupported_mass": unsupported}
        facts |= {"weighted_episodes": np.count_nonzero(weights.final), "largest_weight": weights.final.max()}
        can_tell = size >= LEAST_SAMPLE_SIZE and unsupported <= MOST_UNSUPPORTED
        facts |= {"can_tell": can_tell, "propensities": "fitted" if log.behaviour is None else "logged"}
        return [
            {"policy": candidate.label, "estimator": name, "recommended": name == recommended}
            | self._figures(*spreads[name], len(log.lengths) if name in ("direct", "fitted-q") else size, can_tell)
            | facts
            for name in get_args(Estimator)
            if name in spreads
        ]

    def _unsupported(self, target: Target | None, ratios: Array, weights: Weights) -> float:
        """The share of the policy's choices, or of its whole episodes, that the log has nothing like.

        With full support, weights average 1. Where rare paths are missing, the rest can still show a fair sample size.
        """
        choices, episodes = 1 - float(ratios.mean()), average(weights.final)
        if (
            target and choices > 0.002
        ):  # each measure can be too high: the first by chance, and this one where the log is thin
            unknown = 1 - target.chances.sum(1)[target.now].mean()
            choices = min(choices, self.models.unseen_mass(target) + unknown)
        return max(choices, 1 - episodes.value - 3 * math.sqrt(episodes.variance), 0)

    def _recommended(self, candidate: Candidate, available: dict[str, Any]) -> str:
        if candidate.files:
            self.notes.append(
                f"A learner is scored on each of {self.asked.folds} parts of the episodes after learning from the "
                "others. The policy that is shown and saved has learned from them all."
            )
        if not candidate.policies and "direct" in available:
            self.notes.append(f"{COLUMN} uses the log's own q and v; the direct interval leaves out their error.")
        if self.asked.estimator in available:
            return self.asked.estimator
        self.notes.append(
            f"The log gives {COLUMN}'s chance of the logged actions only, so no model of it can be fitted."
        )
        return "weighted-per-decision"

    def _spread(self, figure: Figure) -> tuple[float, float, float]:
        return figure.value, figure.variance, figure.plus(self.logged, -1).variance

    def _interval(self, value: float, variance: float, size: float) -> tuple[float, float]:
        reach = stdtrit(max(size - 1, 1), (1 + CONFIDENCE) / 2) * math.sqrt(variance)
        # An event that the weighted episodes never showed may still happen.
        reach = reach if reach > 1e-12 * abs(value) else unseen_share(max(int(size), 1)) * (np.ptp(self.returns) or 1)
        return value - reach, value + reach

    def _figures(
        self, value: float, variance: float, lead_variance: float, size: float, can_tell: bool
    ) -> dict[str, Any]:
        (low, high), lead = self._interval(value, variance, size), value - self.logged.value
        lead_low, lead_high = self._interval(lead, lead_variance, size)
        p_value = 2 * stdtr(max(size - 1, 1), -abs(lead) / math.sqrt(lead_variance)) if lead_variance > 1e-24 else 1.0
        verdict = "better" if lead > 0 else "worse"
        if self.asked.margin and max(-lead_low, lead_high) <= self.asked.margin:
            verdict = "equivalent"
        row = {"mean": value, "low": low, "high": high, "reference": LOGGED, "difference": lead}
        row |= {"difference_low": lead_low, "difference_high": lead_high}
        return row | {"verdict": verdict if can_tell else "undecided", "p_value": p_value}
