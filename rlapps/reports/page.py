"""What the report of a run says, and in which order: first for who decides, then for who reviews."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..domain import Metric
from ..record import RunRecord, ScenarioRecord
from . import charts, figures, fronts, suite, sweeps, tails, wording
from .document import Block, Cautions, Code, Document, Figure, Heading, Table, Text

if TYPE_CHECKING:
    from ..results import Results

METHOD = (
    "Intervals are t intervals that add the variance between training seeds to the variance between paired test "
    "episodes. They are not adjusted; the verdicts are, by Holm's method over all of this report's comparisons on the "
    "metric. A verdict on a learner needs 3 seeds. Checkpoints are chosen on validation episodes, which no training "
    "and no test meets. Trained policies act greedily, unless chance is part of what they learned."
)
SHARE = Metric("share", "higher", share=True)


def document(results: Results, brief: bool = False) -> Document:
    """A brief one has only the verdicts and the primary metric."""
    record, summary = results.record, results.summary()
    blocks: list[Block] = [Text(notice, "aside") for notice in record.notices]
    for sweep in sweeps.sweeps_of(record, summary):
        metric = sweep.scenario.metrics[0]
        blocks += [Heading(f"{sweep.name}: {metric.name} against {sweep.setting}", 1)]
        blocks += map(Text, sweeps.sentences(sweep))
        axis = f"{sweep.setting} ({unit})" if (unit := sweep.scenario.units.get(sweep.setting)) else sweep.setting
        blocks += [Figure(figures.sweep_plot(axis, metric, sweep.rows), "Means, with their 95% intervals.")]
    for scenario in record.scenarios:
        part = _Part(results, scenario, summary)
        blocks += part.verdict() if brief else [*part.verdict(), *part.losses(), *part.learning(), *part.details()]
    if not brief:
        blocks += [*_across_scenarios(record, results.episodes, summary), *_method(record)]
    return Document(", ".join(scenario.label for scenario in record.scenarios), blocks)


class _Part:
    """One scenario's."""

    def __init__(self, results: Results, scenario: ScenarioRecord, summary: pd.DataFrame) -> None:
        self.results, self.scenario, self.summary, self.primary = results, scenario, summary, scenario.metrics[0]
        self.episodes, self.curves, self.timings, self.series = (
            table[table.scenario == scenario.label]
            for table in (results.episodes, results.curves, results.timings, results.series)
        )
        self.rows = wording.ranked(scenario, summary, self.primary)
        self.seed_means = {
            row.policy: self.episodes[self.episodes.policy == row.policy].groupby("seed")[self.primary.name].mean()
            for row in self.rows
            if row.seeds
        }

    def verdict(self) -> Iterator[Block]:
        scenario, summary = self.scenario, self.summary
        first, *others = wording.verdicts(scenario, summary)
        yield Heading(scenario.label, 1)
        yield Text(first, "verdict")
        yield from map(Text, others)
        yield Cautions(wording.cautions(scenario, self.episodes))
        beside = {metric.name: rates for metric, rates in wording.failure_rates(scenario, summary).items()}
        yield from self._metric(
            self.primary, beside | {"CPU an episode": wording.episode_times(scenario, self.timings)}
        )
        if compared := [row for row in self.rows if pd.notna(row.difference)]:
            caption = "Each policy's difference from the reference, with its 95% interval."
            yield Figure(figures.interval_plot(scenario, compared, self.seed_means), caption)
        if front := fronts.front_of(scenario, self.episodes):
            yield Heading("Trade-offs")
            yield Text(fronts.sentence(front))
            yield Figure(figures.front_plot(front), "Means of the two objectives. The front dominates the grey area.")

    def losses(self) -> Iterator[Block]:
        scenario, pictures = self.scenario, self.results.pictures
        found: list[Block] = [*map(Text, tails.sacrifices(scenario, self.summary))]
        if table := tails.tail_table(scenario, self.rows, self.episodes):
            note = (
                f"By {wording.heading(self.primary)}, against {scenario.reference} in the same episode, over all seeds."
            )
            found += [table, Text(note, "aside")]
        if (worst := scenario.worst) and worst.picture in pictures:
            whose = "'s seed to deploy" * bool(scenario.policy(worst.policy).seeds)
            found += [
                Figure(charts.stored(pictures[worst.picture]), f"The worst test episode of {worst.policy}{whose}.")
            ]
        if worst and worst.command:
            found += [Text(f"To film the worst episode of {worst.policy}:"), Code([worst.command])]
        yield from [Heading("Where it loses"), *found] if found else ()
        drawn = [(one.label, pictures[one.picture]) for one in scenario.policies if one.picture in pictures]
        yield from [Heading("The first test episode")] * bool(drawn)
        yield from (Figure(charts.stored(picture), f"Under {label}.") for label, picture in drawn)
        for policy in (policy for policy in scenario.policies if policy.words):
            yield Heading(f"{policy.label} in words")
            yield Code(policy.words)

    def learning(self) -> Iterator[Block]:
        if len(self.curves):
            caption = "A line for each seed, on validation episodes. Each seed is tested at its best point."
            yield Heading("Learning curves")
            yield Figure(figures.learning_curves(self.scenario, self.curves), caption)
        series = [(name, own) for name, own in self.series.groupby("name", sort=False) if own.value.nunique() > 1]
        yield from [Heading("Over time")] * bool(series)
        yield from (Figure(figures.series_plot(own), f"Each policy's mean {name}.") for name, own in series)
        if self.seed_means:
            headings = ["Learner", f"Test {self.primary.name} of seeds 0, 1, ...", "Worst", "To deploy"]
            yield Heading("Every seed")
            yield Table(headings, [*map(self._seeds, self.seed_means)], [2])
            yield Text("The seed to deploy is the best on validation episodes; test episodes play no part.", "aside")

    def details(self) -> Iterator[Block]:
        scenario, timings = self.scenario, self.timings
        for metric in scenario.metrics[1:]:
            yield from [Heading(metric.name), *blocks] if (blocks := self._metric(metric, {})) else ()
        trainings = timings[timings.stage == "train"].groupby("policy")[["steps", "cpu_seconds"]].mean()
        tests = timings[timings.stage == "test"].groupby("policy")[["steps", "cpu_seconds"]].sum()
        columns = {
            "Training steps a seed": trainings.steps.map("{:,.0f}".format),
            "CPU seconds a seed": trainings.cpu_seconds.map("{:,.1f}".format),
            "Microseconds a test step": (1e6 * tests.cpu_seconds / tests.steps).map("{:,.1f}".format),
        }
        rows = [[one.label, *(column.get(one.label, "") for column in columns.values())] for one in scenario.policies]
        yield Heading("What was run")
        yield from [Text(f"{description}.")] if (description := scenario.spec.get("description")) else ()
        yield from [Text(settings, "aside")] if (settings := _pairs(scenario.spec["settings"])) else ()
        yield Table(
            ["Policy", *columns], rows, [1, 2, 3], {one.label: _pairs(one.settings) for one in scenario.policies}
        )

    def _metric(self, metric: Metric, beside: Mapping[str, Mapping[str, str]]) -> list[Block]:
        scenario = self.scenario
        if not (rows := wording.ranked(scenario, self.summary, metric)):
            return []
        headings = ["Policy", f"Mean {wording.heading(metric)}", f"Difference from {scenario.reference}", "Verdict"]
        cells = [
            [row.policy, *wording.cells(row, metric, scenario), *(own.get(row.policy, "") for own in beside.values())]
            for row in rows
        ]
        kinds = {one.label: wording.seeds_text(one) if one.seeds else one.kind for one in scenario.policies}
        count = (
            f"{rows[0].episodes:,} test {'instance' if scenario.listed else 'episode'}{'s' * (rows[0].episodes != 1)}"
        )
        note = f"{metric.better.capitalize()} is better. Brackets hold 95% intervals over the same {count}."
        return [Table([*headings, *beside], cells, [1, 2, *range(4, 4 + len(beside))], kinds), Text(note, "aside")]

    def _seeds(self, label: str) -> list[str]:
        policy, means, metric = self.scenario.policy(label), self.seed_means[label], self.primary
        each = [wording.number(means[seed], metric) if seed in means else "failed" for seed in range(policy.seeds)]
        worst = wording.number(means.max() if metric.better == "lower" else means.min(), metric)
        deploy = "" if policy.deploy_seed is None else policy.saved[policy.deploy_seed]
        return [label, "; ".join(each), worst, deploy]


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items() if value is not None and value != [])


def _across_scenarios(record: RunRecord, episodes: pd.DataFrame, summary: pd.DataFrame) -> Iterator[Block]:
    if len(record.scenarios) < 2 or not (found := suite.suite_of(record, episodes, summary)):
        return
    rows = [
        [label, *(wording.with_interval(*figure, SHARE, 1) for figure in suite.described(found, label))]
        for label in sorted(found.gains, key=lambda label: -suite.interquartile_mean(found.gains[label]))
    ]
    yield Heading(f"Across {len(found.scenarios)} scenarios", 1)
    yield Table(["Policy", "Interquartile mean of the gain", "Probability of improvement"], rows, [1, 2])
    yield Text(
        "A run's gain is its lead on the primary metric, as a share of the reference's mean. Scenarios weigh the same. "
        "Brackets hold 95% intervals from resampled seeds alone, so these figures describe and give no verdict."
        + f" Left out, for want of a reference whose mean is clear of 0: {', '.join(found.left_out)}."
        * bool(found.left_out),
        "aside",
    )
    profiles = {label: suite.pooled(runs) for label, runs in found.gains.items()}
    yield Figure(figures.profile_plot(profiles), "Performance profiles. Higher is better.")


def _method(record: RunRecord) -> list[Block]:
    versions = ", ".join(f"{name} {version}" for name, version in record.versions.items())
    aside = [Text(f"{METHOD} Root seed {record.seed}.", "aside"), Text(f"{record.hardware}; {versions}.", "aside")]
    return [Heading("Method", 1), Code(record.commands), *aside]
