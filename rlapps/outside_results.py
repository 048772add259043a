"""Another tool's results, from a table with a row for each test episode."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .domain import RETURN
from .errors import InputError, unknown
from .inputs.tables import Table, read_table
from .record import PolicyRecord, RunRecord, ScenarioRecord
from .results import TABLES, Results
from .studies.provenance import hardware, versions

COLUMNS = {
    "scenario": ["env", "environment", "env_id", "task"],
    "policy": ["algorithm", "algo", "agent", "method"],
    "seed": ["run", "trial"],
    "episode": ["test_episode"],
    "return": ["reward", "score", "episode_return", "episode_reward", "total_reward"],
}
LIMIT_MB = 256


def read_outside_results(path: Path, runs: RunRecord | None) -> Results:
    """Its scenarios join those of `runs` that have the same name. With no names, it joins their only one."""
    known = {scenario.label: scenario for scenario in runs.scenarios} if runs else {}
    metrics = {metric.name: () for scenario in known.values() for metric in scenario.metrics}
    table = read_table(path, metrics | COLUMNS, ["policy"], limit_mb=LIMIT_MB)
    if "scenario" not in table and len(known) > 1:
        raise InputError(f"{path} needs a column 'scenario', as the runs have several: {', '.join(known)}.")
    codes, names = (
        table.labels("scenario", any_case=True)
        if "scenario" in table
        else (np.zeros(len(table)), [*known] or [path.stem])
    )
    scenarios, parts = [], []
    for code, name in enumerate(names):
        if known and name not in known:
            raise InputError(f"{path}: {unknown('scenario', name, known)}")
        scenario, rows = _scenario(table.take(np.flatnonzero(codes == code)), name, known.get(name))
        scenarios.append(scenario)
        parts.append(rows)
    record = RunRecord(
        commands=[f"# read from {path.name}"], seed=0, versions=versions(), hardware=hardware(), scenarios=scenarios
    )
    tables = {name: pd.DataFrame(columns=columns) for name, columns in TABLES.items()}
    tables["episodes"] = pd.concat(parts, ignore_index=True)
    return Results(record, **tables, pictures={}, folder=path)


def _scenario(table: Table, name: str, home: ScenarioRecord | None) -> tuple[ScenarioRecord, pd.DataFrame]:
    primary, *others = home.metrics if home else [RETURN]
    if primary.name not in table:
        raise InputError(f"{table.path} needs a column {primary.name!r}, the primary metric of {name}.")
    codes, labels = table.labels("policy", any_case=True)
    rows = pd.DataFrame({"scenario": name, "policy": np.array(labels)[codes], "steps": 0, "illegal_actions": 0})
    for metric in (primary, *others):
        rows[metric.name] = values = table.numbers(metric.name, None if metric is primary else np.nan, -np.inf)
        if metric.share and metric.name in table:
            table.refuse(np.abs(values) > 1, metric.name, "must be a fraction from 0 to 1")
    seeds = table.text("seed", optional=True) if "seed" in table else pd.Series("", rows.index)
    rows["seed"] = seeds.groupby(rows.policy).transform(lambda own: own.factorize()[0]).astype("Int64")
    runs = rows.groupby(["policy", "seed"], sort=False)
    count, sizes = (home.episodes if home else int(runs.size().iloc[0])), runs.size()
    for (policy, _), size in sizes[sizes != count].items():
        raise InputError(f"{table.path}: a run of {policy} on {name} has {size} episodes, where {count} are needed.")
    rows["episode"] = runs.cumcount()
    if "episode" in table:
        numbers = table.numbers("episode")
        rows["episode"] = np.unique(numbers, return_inverse=True)[1]
        table.refuse(rows.duplicated(["policy", "seed", "episode"]), "episode", "must come once in each seed")
        table.refuse(rows.episode >= count, "episode", f"must be one of {count} that every run has played")
    trained = (seeds != "").groupby(rows.policy).any()
    rows["seed"] = rows.seed.where(rows.policy.map(trained))
    remark = f"was read from {table.path.name}, so nothing here checks how it was tested" * bool(home)
    policies = [
        PolicyRecord(label=str(label), kind="imported", seeds=len(own) * bool(trained[label]), remark=remark)
        for label, own in sizes.groupby("policy", sort=False)
    ]
    if home:
        return home.model_copy(update={"policies": policies, "worst": None}), rows
    alone: dict[str, Any] = {
        "spec": {"settings": {}},
        "worlds": f"{name} {count}",
        "metrics": [RETURN],
        "listed": False,
    }
    alone |= {"reference": policies[0].label, "best_rule": None, "left_out": [], "margin": None}
    return ScenarioRecord(label=name, episodes=count, policies=policies, **alone), rows
