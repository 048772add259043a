"""`rlapps list`. A broken plugin is shown as broken, and hides nothing else."""

import inspect
from collections.abc import Iterator
from typing import Any

from rich.table import Table

from .. import plugins
from ..domain_lookup import find_domain
from ..errors import InputError, unknown
from ..policies.choice import fitting_learners, load_learner
from ..reports.wording import heading
from ..scenario import Scenario, load_scenario
from ..settings import Settings, units_of
from .output import console, table


def show_listing(name: str | None) -> None:
    shipped, learners = plugins.scenario_files(), plugins.installed("agents")
    if name is None:
        console().print(_scenarios(list(shipped)), "", _learners(list(learners)))
        console().print("\nFor settings and details: rlapps list NAME (a domain, a scenario or a learner).")
    elif name in learners:
        console().print(_learners([name]), "", _settings(load_learner(name).Settings, {}))
    elif family := [scenario for scenario in shipped if scenario.startswith(f"{name}/")]:
        console().print(_scenarios(family), "")
        for scenario in map(load_scenario, family):
            console().print(f"\n{scenario.name}", style="bold")
            _show_details(scenario)
    elif "/" in name or ":" in name or name.endswith((".py", ".toml")):
        _show_details(load_scenario(name))
    else:
        raise unknown("domain or learner", name, {*(scenario.partition("/")[0] for scenario in shipped), *learners})


def _summary(documented: Any) -> str:
    return (inspect.getdoc(documented) or "").partition("\n")[0]


def _scenarios(names: list[str]) -> Table:
    rows, used = table("scenario", "rules", "description"), set()
    for name in names:
        try:
            scenario = load_scenario(name)
            used.add(scenario.spec.domain)
            rows.add_row(name, ", ".join(scenario.ready_policies), scenario.spec.description)
        except InputError as error:
            rows.add_row(name, "broken", str(error), style="red")
    if names == list(plugins.scenario_files()):  # a plugin may be too broken to have its scenarios found
        for domain in plugins.installed("domains").keys() - used - {name.partition("/")[0] for name in names}:
            try:
                rows.add_row(domain, ", ".join(find_domain(domain).rules), "A domain with no scenario")
            except InputError as error:
                rows.add_row(domain, "broken", str(error), style="red")
    return rows


def _learners(names: list[str]) -> Table:
    rows = table("learner", "actions", "description")
    for name in names:
        try:
            learner = load_learner(name)
            rows.add_row(name, ", ".join(learner.actions), _summary(learner))
        except InputError as error:
            rows.add_row(name, "broken", str(error), style="red")
    return rows


def _settings(model: type[Settings], values: dict[str, Any]) -> Table:
    rows = table("setting", "default", "unit", "range", "meaning")
    for row in setting_rows(model, values):
        rows.add_row(*row)
    return rows


def setting_rows(model: type[Settings], values: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    signs = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}
    for name, field in model.model_fields.items():
        limits = [
            f"{sign} {getattr(limit, key)}"
            for limit in field.metadata
            for key, sign in signs.items()
            if hasattr(limit, key)
        ]
        value, unit = values.get(name, field.default), units_of(model).get(name, "")
        shown = ",".join(map(str, value)) if isinstance(value, list | tuple) else "" if value is None else str(value)
        yield name, shown if len(shown) < 40 else f"{shown[:30]}...", unit, ", ".join(limits), field.description or ""


def _show_details(scenario: Scenario) -> None:
    rules, spaces = table("rule", "description"), scenario.spaces
    for name, rule in scenario.rules.items():
        rules.add_row(name + " (best)" * (name == scenario.spec.reference), _summary(rule))
    for name, solver in scenario.domain.solvers.items():
        rules.add_row(f"{name} ({'bound' if solver.bound else 'solver'})", _summary(solver.solve))
    if scenario.spec.pretrained:
        rules.add_row("pretrained", f"The shipped policy, trained on {scenario.spec.pretrained}")
    console().print(rules, "", _settings(scenario.domain.settings, scenario.spec.settings), "")
    lines = {
        "Metrics": [f"{heading(metric)}: {metric.better} is better" for metric in scenario.metrics],
        "Candidate columns": spaces.columns,
        "Fields": spaces.context,
        "Learners that fit": [
            name + " (recommended)" * (name == scenario.spec.learner) for name in fitting_learners(scenario)
        ],
    }
    for title, items in lines.items():
        if items:
            console().print(f"{title}: {', '.join(items)}.")
