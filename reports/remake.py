"""Remakes this folder: python reports/remake.py [NAME...]. It can be stopped, and goes on where it was.

A name is a study of this folder or a scenario of the scoreboard; with none, all are run.
"""

import argparse
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
from scoreboard_page import write_page

import rlapps
from rlapps.api import prepare
from rlapps.csv_files import read_csv, to_csv
from rlapps.files import file_name, write_atomically
from rlapps.plugins import scenario_files
from rlapps.scenario import load_scenario

HERE = Path(__file__).parent
BOARD = tomllib.loads((HERE / "scoreboard.toml").read_text())
SEEDS = {"quick": 3, "full": 5}
ROLES = ("ours", "sb3", "yardstick", "also")


@cache
def contenders(name):
    """The policies that meet the scenario's rules, with their roles."""
    scenario = load_scenario(name)
    named = [one for one in scenario.spec.lineup if one.startswith("sb3-")]
    fitting = {"discrete": ["sb3-maskable-ppo"], "team": []}.get(scenario.spaces.acting, ["sb3-ppo"])
    roles = dict.fromkeys(BOARD["also"].get(name, ()), "also") | dict.fromkeys([*named, *fitting][:1], "sb3")
    roles |= {BOARD["yardsticks"][name]: "yardstick"} if name in BOARD["yardsticks"] else {}
    return {scenario.spec.learner: "ours"} | roles


def agree(then, now):
    return all(then[key] == now[key] for key in then.keys() & now.keys())


def board_rows(results, record, budget):
    """Those of a run's policies that were run as the scoreboard would run them today."""
    name, scenario = record.label, load_scenario(record.label)
    known = dict.fromkeys([*scenario.default_rules, scenario.spec.reference], "rule") | contenders(name)
    roles = {one.label: known[one.label] for one in record.policies if one.label in known}
    if not roles or not agree(record.spec["settings"], scenario.spec.settings):
        return None
    (contest,) = prepare("compare", name, list(roles), {"budget": budget})[1]
    for label, (trial, *_) in contest.trials.items():
        ran, steps = record.policy(label), trial.train.steps if trial.seeded else 0
        if ran.steps != steps or 0 < ran.seeds < SEEDS[budget] or not agree(ran.settings, trial.test.policy.settings):
            del roles[label]
    best = scenario.spec.reference or record.reference
    if best not in roles or (budget == "full" and not any(record.policy(label).seeds for label in roles)):
        return None
    # Verdicts are worked out for this scenario alone, whatever else the run held.
    alone = record.model_copy(update={"reference": best, "policies": [record.policy(label) for label in roles]})
    rows = replace(results, record=results.record.model_copy(update={"scenarios": [alone]})).summary()
    times = results.timings[(results.timings.scenario == name) & (results.timings.stage == "train")]
    rows = rows.assign(budget=budget, role=rows.policy.map(roles | {best: "best rule"}))
    return rows.assign(cpu_seconds=rows.policy.map(times.groupby("policy").cpu_seconds.mean()))


def rounded(table):
    figures = table.select_dtypes("float")
    return table.assign(**{name: figures[name].map(lambda value: float(f"{value:.6g}")) for name in figures})


def enter(*runs):
    """Puts the runs' rows on the scoreboard, in place of those that it had for the same policies."""
    path, keys = HERE / "scoreboard.csv", ["scenario", "budget", "policy", "metric"]
    parts = [
        board_rows(results, record, budget)
        for results in runs
        for record in results.record.scenarios
        if record.label in scenario_files() and results.record.seed == 0
        for budget in SEEDS
    ]
    board = pd.concat([read_csv(path, keys) if path.exists() else None, *parts]).drop_duplicates(keys, keep="last")
    # A scenario may have changed its learner since a row was entered.
    today = [contenders(name).get(policy) for name, policy in zip(board.scenario, board.policy, strict=True)]
    board = board.assign(role=board.role.where(board.role.isin(["rule", "best rule"]), today)).dropna(subset="role")
    write_atomically(path, to_csv(rounded(board.sort_values(keys[:2], kind="stable", ignore_index=True))))
    write_page(board, BOARD, {name: contenders(name) for name in scenario_files()}, HERE)


def run(name, budgets, roles, out, workers):
    if name not in scenario_files():
        results = rlapps.compare(HERE / f"{name}.toml", out=out / name, workers=workers)
        (HERE / f"{name}.csv").write_bytes(to_csv(rounded(results.summary())))
        return
    scenario = load_scenario(name)
    rules = [*scenario.default_rules, *filter(None, [scenario.spec.reference])]
    for budget in (one for one in budgets if one == "quick" or name in BOARD["flagships"]):
        wanted = set(roles) - ({"also"} if budget == "full" else set())
        if chosen := [label for label, role in contenders(name).items() if role in wanted]:
            options = {"budget": budget, "seeds": SEEDS[budget], "out": out / f"{file_name(name)}-{budget}"}
            enter(results := rlapps.compare(name, [*rules, *chosen], workers=workers, **options))
            print(results, flush=True)


if __name__ == "__main__":
    studies = sorted(path.stem for path in HERE.glob("*.toml") if path.stem != "scoreboard")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--budget", choices=SEEDS, help="only this budget")
    parser.add_argument("--role", choices=ROLES, action="append", help="only these of the scoreboard's policies")
    parser.add_argument("--reuse", nargs="+", metavar="RUN", help="enter these run folders, and run nothing")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--out", type=Path, default=Path("runs/reports"))
    options = parser.parse_args()
    for unknown in set(options.names) - {*studies, *scenario_files()}:
        parser.error(f"{unknown} is neither a study here nor a shipped scenario")
    if options.reuse:
        enter(*map(rlapps.load_results, options.reuse))
    for name in options.names or ([] if options.reuse else [*scenario_files(), *studies]):
        run(name, [options.budget] if options.budget else SEEDS, options.role or ROLES, options.out, options.workers)
