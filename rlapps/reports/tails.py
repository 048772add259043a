"""What a mean hides: how often a policy loses, its worst episodes, and what it gives up for its gain."""

import math
from typing import Any

import numpy as np
import pandas as pd

from ..record import ScenarioRecord
from . import wording
from .document import Table
from .summary import scores_of

TAIL = 0.05


def tail_table(scenario: ScenarioRecord, rows: list[Any], episodes: pd.DataFrame) -> Table | None:
    """None where there are too few episodes for a tail, or they are all alike."""
    metric = scenario.metrics[0]
    scores = {
        label: metric.sign * scores_of(table, scenario)[metric.name] for label, table in episodes.groupby("policy")
    }
    if TAIL * scenario.episodes < 1 or not any(np.ptp(own, axis=1).any() for own in scores.values()):
        return None
    reference, lines = scores.get(scenario.reference), []
    for row in rows:
        own = scores[row.policy]
        tail = np.sort(own, axis=None)[: math.ceil(TAIL * own.size)]
        shares = ["", ""]
        if reference is not None and row.policy != scenario.reference:
            gaps = (own - reference.mean(0)) / max(np.abs(own).max(), 1e-300)
            shares = [f"{(side * gaps > 1e-9).mean():.1%}" for side in (1, -1)]
        figures = (wording.number(metric.sign * value, metric, row.mean) for value in (tail.mean(), tail[0]))
        lines.append([row.policy, *shares, *figures, str(own.argmin() % scenario.episodes)])
    headings = ["Episodes won", "Episodes lost", f"Mean of the worst {TAIL:.0%}", "Worst", "In episode"]
    return Table(["Policy", *headings], lines, range(1, 6))


def sacrifices(scenario: ScenarioRecord, summary: pd.DataFrame) -> list[str]:
    """For each policy that does not lose on the primary metric, the other metrics on which it does."""
    primary, *others = scenario.metrics
    tables = {metric: {row.policy: row for row in wording.ranked(scenario, summary, metric)} for metric in others}
    sentences = []
    for row in wording.ranked(scenario, summary, primary):
        losses = [
            f"{metric.name} ({wording.against(rows[row.policy].mean, rows[scenario.reference].mean, metric)})"
            for metric, rows in tables.items()
            if row.policy in rows and rows[row.policy].verdict == "worse"
        ]
        if losses and row.verdict != "worse" and scenario.policy(row.policy).kind != "bound":
            sentences.append(f"{row.policy} does worse than {scenario.reference} on {', '.join(losses)}.")
    return sentences
