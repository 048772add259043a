"""Results and plans in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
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


def show_results(results: "Results", report: Path) -> None:
    from ..reports import wording

    out, summary = console(), results.summary()
    for scenario in results.record.scenarios:
        primary, *others = scenario.metrics
        shown = [metric for metric in others if metric.name != "return"][:2]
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
        for caution in wording.cautions(scenario, results.episodes):
            out.print(caution, style="yellow", soft_wrap=True)
    out.print(f"\nReport: {report}", soft_wrap=True)


def show_plan(contests: "list[Contest]", folder: "RunFolder") -> None:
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
