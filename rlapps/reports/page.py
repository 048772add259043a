"""The report: one HTML file that needs no network and no script."""

import base64
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import jinja2

from ..record import ScenarioRecord
from . import figures, fronts, wording

if TYPE_CHECKING:
    from ..results import Results


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlapps.reports", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["png"] = lambda image: "data:image/png;base64," + base64.b64encode(image).decode()
    return environment.get_template(f"{name}.html.jinja")


def render(results: "Results") -> str:
    sections = [_section(results, scenario) for scenario in results.record.scenarios]
    return template("page").render(record=results.record, sections=sections, sweeps=_sweeps(results), wording=wording)


def _sweeps(results: "Results") -> list[tuple[str, bytes]]:
    """A figure for each family of scenarios that differ in one numeric setting alone."""
    families: dict[str, list[ScenarioRecord]] = defaultdict(list)
    for scenario in results.record.scenarios:
        families[scenario.label.partition("[")[0]].append(scenario)
    found, summary = [], results.summary()
    for name, (first, *others) in families.items():
        own = first.spec["settings"]
        varied = [key for key in own if any(other.spec["settings"].get(key) != own[key] for other in others)]
        values = {one.label: one.spec["settings"].get(varied[0]) for one in (first, *others) if len(varied) == 1}
        if values and all(type(value) in (int, float) for value in values.values()):
            rows = summary[summary.scenario.isin(values) & (summary.metric == first.metrics[0].name)]
            figure = (
                figures.sweep_plot(varied[0], first.metrics[0], rows.assign(value=rows.scenario.map(values)))
                if len(rows)
                else None
            )
            found += [(f"{name}: {first.metrics[0].name} against {varied[0]}", figure)] if figure else []
    return found


def _section(results: "Results", scenario: ScenarioRecord) -> dict[str, Any]:
    summary, primary = results.summary(), scenario.metrics[0]
    episodes, curves, timings = (
        table[table.scenario == scenario.label] for table in (results.episodes, results.curves, results.timings)
    )
    series = results.series[results.series.scenario == scenario.label]
    rows = wording.ranked(scenario, summary, primary)
    compared = [row for row in rows if row.difference == row.difference]
    trained = episodes.dropna(subset="seed")
    by_seed = trained.groupby(["policy", "seed"])[primary.name].mean() if len(trained) else None
    seed_means = {row.policy: by_seed[row.policy] for row in rows if row.seeds and by_seed is not None}
    trainings = timings[timings.stage == "train"].groupby("policy")[["steps", "cpu_seconds"]].mean()
    tests = timings[timings.stage == "test"].groupby("policy")[["steps", "cpu_seconds"]].sum()
    return {
        "scenario": scenario,
        "verdicts": wording.verdicts(scenario, summary),
        "cautions": wording.cautions(scenario, episodes),
        "tables": [
            (metric, found) for metric in scenario.metrics if (found := wording.ranked(scenario, summary, metric))
        ],
        "intervals": figures.interval_plot(scenario, compared, seed_means) if compared else None,
        "curves": figures.learning_curves(scenario, curves) if len(curves) else None,
        "series": [
            (name, figures.series_plot(own))
            for name, own in series.groupby("name", sort=False)
            if own.value.nunique() > 1
        ],
        "pictures": [
            (p.label, results.pictures[p.picture]) for p in scenario.policies if p.picture in results.pictures
        ],
        "seed_means": seed_means,
        "trainings": trainings.to_dict("index"),
        "front": (fronts.sentence(front), figures.front_plot(front))
        if (front := fronts.front_of(scenario, episodes))
        else None,
        "failures": wording.failure_rates(scenario, summary),
        "times": wording.episode_times(scenario, timings),
        "microseconds": (1e6 * tests.cpu_seconds / tests.steps).to_dict(),
    }
