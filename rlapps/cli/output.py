"""Results and plans in the terminal."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from ..reports.estimates import Estimates
    from ..results import Results
    from ..studies.folder import RunFolder
    from ..studies.plan import Contest


def console() -> Console:
    """Users' text is never markup, and output to a file is not folded."""
    return Console(markup=False, highlight=False, emoji=False, width=None if Console().is_terminal else 160)


def table(*headings: str, numbers: tuple[int, ...] = ()) -> Table:
    columns = (
        Column(text, justify="right" if n in numbers else "left", overflow="fold") for n, text in enumerate(headings)
    )
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def show_results(results: Results, report: Path) -> None:
    from ..reports import fronts, wording

    out, summary = console(), results.summary()
    for scenario in results.record.scenarios:
        primary, *others = scenario.metrics
        shown = sorted((one for one in others if one.name != "return"), key=lambda one: not one.failure)[:2]
        extra = {m: {row.policy: row.mean for row in wording.ranked(scenario, summary, m)} for m in shown}
        extra = {metric: means for metric, means in extra.items() if means}
        headings = [
            "policy",
            wording.heading(primary),
            "difference (95% interval)",
            "verdict",
            *(m.name for m in extra),
            "CPU an episode",
        ]
        rows = table(*headings, numbers=(1, 2, 4, 5, 6))
        times = wording.episode_times(scenario, results.timings)
        for row in wording.ranked(scenario, summary, primary):
            means = [wording.number(of[row.policy], metric) if row.policy in of else "" for metric, of in extra.items()]
            rows.add_row(row.policy, *wording.cells(row, primary, scenario), *means, times.get(row.policy, ""))
        out.print(f"\n{scenario.label}", style="bold")
        out.print(rows, "")
        for index, sentence in enumerate(wording.verdicts(scenario, summary)):
            out.print(sentence, style=None if index else "bold", soft_wrap=True)
        if front := fronts.front_of(scenario, results.episodes[results.episodes.scenario == scenario.label]):
            out.print(fronts.sentence(front), soft_wrap=True)
        for caution in wording.cautions(scenario, results.episodes):
            out.print(caution, style="yellow", soft_wrap=True)
        for policy in (policy for policy in scenario.policies if policy.words):
            out.print(f"\n{policy.label} in words:", *policy.words, sep="\n", soft_wrap=True)
    out.print("", *results.record.notices, f"Report: {report}", sep="\n", soft_wrap=True)


def show_estimates(results: Estimates) -> None:
    out = console()
    for label, found in results.by_policy().items():
        cells = results.table(found)
        rows = table(*map(str.lower, cells.headings), numbers=tuple(cells.numbers))
        for row in cells.rows:
            rows.add_row(*row)
        out.print(f"\n{label}", style="bold")
        out.print(rows)
        out.print(f"Support: {results.support(found[0])}.", soft_wrap=True)
        if label in results.learned:
            folder, words = results.learned[label]
            out.print("", *words, f"Saved policy: {folder}", sep="\n", soft_wrap=True)
    out.print("", *results.verdicts(), sep="\n", style="bold", soft_wrap=True)
    out.print(*results.cautions, sep="\n", style="yellow", soft_wrap=True)
    out.print(f"\nReport: {results.folder / 'report.html'}", soft_wrap=True)


def show_plan(contests: list[Contest], folder: RunFolder) -> None:
    rows = table("scenario", "policy", "seeds", "training steps", "episodes", numbers=(2, 3, 4))
    trainings, tests = set(), 0
    for contest in contests:
        for label, trials in contest.trials.items():
            trainings |= {trial.train.name for trial in trials if trial.train}
            tests += len(trials)
            training = (
                [str(len(trials)), f"{trials[0].train.steps:,}"] if trials[0].train and trials[0].seeded else ["", ""]
            )
            rows.add_row(contest.scenario.name, label, *training, f"{trials[0].test.episodes:,}")
    done = sum(map(folder.has, trainings))
    console().print(
        rows, f"\n{len(trainings) + tests} jobs: {len(trainings)} trainings ({done} finished) and {tests} tests."
    )
