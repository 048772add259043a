"""Scenarios that differ in one number, and where along it an advantage ends."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from ..record import RunRecord, ScenarioRecord


class Sweep(NamedTuple):
    name: str
    setting: str
    scenario: ScenarioRecord  # its first
    rows: pd.DataFrame  # the summary of the primary metric, in the order of the column `value`


def sweeps_of(record: RunRecord, summary: pd.DataFrame) -> Iterator[Sweep]:
    families: dict[str, list[ScenarioRecord]] = defaultdict(list)
    for scenario in record.scenarios:
        families[scenario.label.partition("[")[0]].append(scenario)
    for name, (first, *others) in families.items():
        own = first.spec["settings"]
        varied = [key for key in own if any(other.spec["settings"].get(key) != own[key] for other in others)]
        values = {one.label: one.spec["settings"].get(varied[0]) for one in (first, *others) if len(varied) == 1}
        rows = summary[summary.scenario.isin(values) & (summary.metric == first.metrics[0].name)]
        if len(rows) and all(type(value) in (int, float) for value in values.values()):
            ordered = rows.assign(value=rows.scenario.map(values)).sort_values("value", kind="stable")
            yield Sweep(name, varied[0], first, ordered)


def sentences(sweep: Sweep) -> list[str]:
    """Each policy's verdicts, as stretches of the setting."""
    found = []
    for label, rows in sweep.rows.dropna(subset="verdict").groupby("policy", sort=False):
        stretches = []
        for verdict, run in groupby(rows.itertuples(), lambda row: row.verdict):
            first, *rest = (f"{row.value:g}" for row in run)
            stretches.append(f"{verdict} from {first} to {rest[-1]}" if rest else f"{verdict} at {first}")
        rival = rows.reference.iat[0] if rows.reference.nunique() == 1 else "each value's best rule"
        found.append(f"{label} against {rival}, by {sweep.setting}: {'; '.join(stretches)}.")
    return found
