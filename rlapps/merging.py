"""Several runs as one set of results. Only runs on the very same test episodes are compared."""

from pathlib import Path

import numpy as np
import pandas as pd

from .errors import InputError
from .outside_results import read_outside_results
from .record import ScenarioRecord
from .results import TABLES, Results, read_run


def load_results(*sources: str | Path) -> Results:
    """Reads run folders, and tables of another tool's results. Different scenarios stand side by side."""
    paths = [Path(source).expanduser() for source in dict.fromkeys(sources)]
    merged = None
    for path in sorted(paths, key=Path.is_file):  # a table takes its metrics from the runs
        other = read_outside_results(path, merged.record if merged else None) if path.is_file() else read_run(path)
        merged = _merge(merged, other) if merged else other
    if merged is None:
        raise InputError("Name at least one run folder.")
    return merged


def _merge(into: Results, other: Results) -> Results:
    tables, parts = [getattr(other, name) for name in TABLES], [[getattr(into, name)] for name in TABLES]
    for scenario in other.record.scenarios:
        home = next((one for one in into.record.scenarios if one.worlds == scenario.worlds), None)
        for namesake in (one for one in into.record.scenarios if not home and one.label == scenario.label):
            cause = _unlike(scenario, namesake, other.record.seed, into.record.seed)
            raise InputError(
                f"{other.folder} cannot be merged with the runs before it: on {scenario.label}, {cause}. "
                "Report each on its own, or run them alike."
            )
        for policy in list(scenario.policies):
            name = policy.label
            rows = [table[(table.scenario == scenario.label) & (table.policy == name)] for table in tables]
            if home and any(one.label == name for one in home.policies):
                known = into.episodes[(into.episodes.scenario == home.label) & (into.episodes.policy == name)]
                if np.array_equal(known[home.metrics[0].name], rows[0][home.metrics[0].name]):
                    continue
                policy.label = f"{name} ({other.folder})"
            for part, table in zip(parts, rows, strict=True):
                part += [table.assign(scenario=(home or scenario).label, policy=policy.label)] if len(table) else []
            if home:
                home.policies.append(policy)
                if name in home.left_out:
                    home.left_out.remove(name)
                    home.reference = name if name == home.best_rule else home.reference
        for drawn in (one for one in (*scenario.policies, scenario.worst) if one and one.picture in other.pictures):
            into.pictures[f"{other.folder}/{drawn.picture}"] = other.pictures[str(drawn.picture)]
            drawn.picture = f"{other.folder}/{drawn.picture}"
        if home is None:
            into.record.scenarios.append(scenario)
    for name, part in zip(TABLES, parts, strict=True):
        setattr(into, name, pd.concat([table for table in part if len(table)] or part, ignore_index=True))
    into.record.commands += other.record.commands
    return into


def _unlike(ours: ScenarioRecord, theirs: ScenarioRecord, our_seed: int, their_seed: int) -> str:
    own, other = ours.spec["settings"], theirs.spec["settings"]
    pairs = {"the number of test episodes": (ours.episodes, theirs.episodes), "the root seed": (our_seed, their_seed)}
    pairs |= {f"the setting {key}": (own[key], other[key]) for key in own if key in other}
    causes = (f"{what} is {first} against {second}" for what, (first, second) in pairs.items() if first != second)
    return next(causes, "it ran another version of the scenario, of its input files or of the libraries")
