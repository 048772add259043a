"""The subcommands and their options."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Does a learned policy beat the best rule, by how much, and can you trust the number?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SCENARIO = "domain/name, a TOML file, model.py or gym:ID."
LOG_POLICY = "A learner from logs, a saved policy, file.py:function, a table, always[action=A], random or a rule."
STAGE = "With one row a patient: a stage's action, and the columns first known then."
Scenario = Annotated[str, Argument(help=SCENARIO, show_default=False)]
Scenarios = Annotated[list[str], Argument(help=f"{SCENARIO} Or one study file.", show_default=False)]
Policies = Annotated[
    list[str] | None,
    Option("--policy", "-p", help="A rule, a learner, name[key=value,...], a saved policy or file.py:function."),
]
Sets = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting of the scenario.")]
Episodes = Annotated[int | None, Option(help="Test episodes.")]
Seeds = Annotated[int | None, Option(help="Independent trainings of each learner (compare: 5; train: 1).")]
Seed = Annotated[int | None, Option(help="The root seed (0).")]
Budget = Annotated[str | None, Option(metavar="quick|full", help="The scenario's training budget (quick).")]
Steps = Annotated[int | None, Option(help="Training steps, in place of the budget.")]
Reference = Annotated[str | None, Option(help="The policy to compare with (the scenario's best rule).")]
Margin = Annotated[float | None, Option(help="A difference in the primary metric that is too small to matter.")]
Workers = Annotated[int | None, Option(help="Jobs at a time (one for each core).")]
Out = Annotated[Path | None, Option(help="The run folder (runs/<name>). The same command again continues it.")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="The longest that one job may take (4 hours).")]
Device = Annotated[str | None, Option(help="Where the torch learners train: cpu or cuda.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run the jobs on this Dask scheduler.")]
Tensorboard = Annotated[bool, Option("--tensorboard", help="Also write the learning curves for TensorBoard.")]
Log = Annotated[bool, Option("--log", help="Also write every test step with its action's probability, in logs/.")]
AllowPickle = Annotated[bool, Option("--allow-pickle", help="Load SB3 .zip models, which runs code from them.")]
Ranges = Annotated[list[str] | None, Option("--range", metavar="KEY=LOW:HIGH", help="Search this; or KEY=A|B|C.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check everything and count the jobs, but run none.")]


@app.command("list")
def list_(
    name: Annotated[str | None, Argument(help="A domain, a scenario or a learner, for its details.")] = None,
) -> None:
    """List scenarios, rules, learners and settings."""
    from .listing import show_listing

    show_listing(name)


@app.command()
def evaluate(
    scenarios: Scenarios, policies: Policies = None, settings: Sets = None, episodes: Episodes = None,
    seed: Seed = None, reference: Reference = None, margin: Margin = None, workers: Workers = None, out: Out = None,
    time_limit: TimeLimit = None, cluster: Cluster = None, log: Log = False, allow_pickle: AllowPickle = False,
    dry_run: DryRun = False,
) -> None:  # fmt: skip
    """Test rules and saved policies on the same episodes. Never trains."""
    _study("evaluate", **locals())


@app.command()
def train(
    scenario: Scenario, policies: Annotated[list[str] | None, Option("--policy", "-p", help="The learner.")] = None,
    settings: Sets = None, episodes: Episodes = None, seeds: Seeds = None, seed: Seed = None, budget: Budget = None,
    steps: Steps = None, workers: Workers = None, out: Out = None, time_limit: TimeLimit = None, device: Device = None,
    cluster: Cluster = None, tensorboard: Tensorboard = False, dry_run: DryRun = False,
) -> None:  # fmt: skip
    """Train one learner. The run folder becomes a saved policy."""
    options = locals()
    _study("train", scenarios=[options.pop("scenario")], **options)


@app.command()
def compare(
    scenarios: Scenarios, policies: Policies = None, settings: Sets = None, episodes: Episodes = None,
    seeds: Seeds = None, seed: Seed = None, budget: Budget = None, steps: Steps = None, reference: Reference = None,
    margin: Margin = None, workers: Workers = None, out: Out = None, time_limit: TimeLimit = None,
    device: Device = None, cluster: Cluster = None, tensorboard: Tensorboard = False, log: Log = False,
    allow_pickle: AllowPickle = False, dry_run: DryRun = False,
) -> None:  # fmt: skip
    """Train learners, test them beside the rules, and report."""
    _study("compare", **locals())


@app.command()
def report(
    runs: Annotated[
        list[Path], Argument(help="Run folders, or CSV files of another tool's results.", show_default=False)
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .html, .md or .tex file (the run's own, or report.html).")
    ] = None,
) -> None:
    """Write a report from stored rows alone."""
    from ..merging import load_results
    from ..reports.document import form_of
    from .output import show_results

    output = output or (runs[0] if len(runs) == 1 and runs[0].is_dir() else Path()) / "report.html"
    form_of(output)
    results = load_results(*runs)
    show_results(results, results.report(output))


@app.command()
def watch(
    scenario: Scenario, policies: Policies = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The GIF file (NAME.gif).")] = None,
    settings: Sets = None, episode: Annotated[int | None, Option(help="The test episode to show (0).")] = None,
    worst: Annotated[bool, Option("--worst", help="Show the first policy's worst test episode.")] = False,
    episodes: Annotated[int | None, Option(help="Test episodes among which to find the worst.")] = None,
    start: Annotated[float | None, Option(help="The simulated time at which the film starts.")] = None,
    duration: Annotated[float | None, Option(help="The simulated time that it covers.")] = None,
    frames: Annotated[int, Option(help="The most frames.")] = 60, seed: Seed = None, allow_pickle: AllowPickle = False,
) -> None:  # fmt: skip
    """Film a test episode, with policies side by side in the same world."""
    options = dict(locals())
    from ..replays import watching
    from ..settings import assignments

    options["settings"] = assignments(settings or ())
    print(f"Wrote {watching.watch(**options)}")


@app.command()
def explain(
    scenario: Scenario, policy: Annotated[str, Option("--policy", "-p", help="A policy, or a learner to train.")],
    form: Annotated[str | None, Option(metavar="tree|formula", help="By default a formula on candidates.")] = None,
    size: Annotated[int | None, Option(help="The most leaves (12) or terms (8).")] = None,
    settings: Sets = None, episodes: Episodes = None, seeds: Seeds = None, seed: Seed = None, steps: Steps = None,
    reference: Reference = None, workers: Workers = None, out: Out = None,
) -> None:  # fmt: skip
    """Distil a policy into a small tree or formula, print it, and test the two side by side."""
    options = dict(locals())
    from .. import explaining
    from ..settings import assignments
    from .output import show_results

    options["settings"] = assignments(settings or ())
    results = explaining.explain(**options)
    show_results(results, results.folder / "report.html")
    if results.failures:
        raise typer.Exit(1)


@app.command()
def pairs(
    scenario: Scenario, policies: Policies = None, count: Annotated[int, Option(help="Pairs of episodes.")] = 20,
    frames: Annotated[int, Option(help="Frames in each replay.")] = 16, settings: Sets = None,
    out: Annotated[Path, Option(help="The folder of the page and of preferences.csv.")] = Path("pairs"),
) -> None:  # fmt: skip
    """Write a page of side-by-side replays, on which a person gives preferences for rlhf."""
    options = dict(locals())
    from ..replays import judging
    from ..settings import assignments

    options["settings"] = assignments(settings or ())
    print(f"Open {judging.pairs(**options)}")


def _column(text: str) -> Any:
    return Option(metavar="COLUMN", help=text, show_default=False)


@app.command()
def estimate(
    log: Annotated[Path, Argument(help="A CSV or Parquet file of logged decisions.", show_default=False)],
    policies: Annotated[list[str] | None, Option("--policy", "-p", help=LOG_POLICY)] = None,
    episode: Annotated[str | None, _column("Names the episode or patient.")] = None,
    step: Annotated[str | None, _column("Orders an episode's rows.")] = None,
    state: Annotated[str | None, _column("What was known before the action, as A,B,C.")] = None,
    action: Annotated[str | None, _column("The action.")] = None,
    reward: Annotated[str | None, _column("The reward or outcome.")] = None,
    probability: Annotated[str | None, _column("The logged action's chance, or a number; fitted if absent.")] = None,
    terminated: Annotated[str | None, _column("The episode came to its end.")] = None,
    truncated: Annotated[str | None, _column("It reached the horizon.")] = None,
    censored: Annotated[str | None, _column("It went on unseen.")] = None,
    stages: Annotated[list[str] | None, Option("--stage", metavar="ACTION=A,B", help=STAGE)] = None,
    minimise: Annotated[bool, Option("--minimise", help="Less reward is better.")] = False,
    estimator: Annotated[str | None, Option(help="The one that gives the verdict (weighted-doubly-robust).")] = None,
    discount: Annotated[float | None, Option(help="For each step (1).")] = None,
    scenario: Annotated[str | None, Option(help="A scenario with the log's fields, to name its rules.")] = None,
    folds: Annotated[int | None, Option(help="Parts on which a learner is scored in turn (5).")] = None,
    settings: Sets = None, margin: Margin = None, seed: Seed = None,
    out: Annotated[Path | None, Option(help="The folder of the results (runs/<name>-estimate).")] = None,
) -> None:  # fmt: skip
    """Estimate from a log what other policies would earn, and learn policies from it."""
    options = dict(locals())
    from ..logs import estimation
    from ..settings import assignments
    from .output import show_estimates

    options["settings"] = assignments(settings or ())
    show_estimates(estimation.estimate(**options))


@app.command()
def new(name: str, kind: Annotated[str, Option(metavar="simpy|kernel|gymnasium|learner")] = "simpy") -> None:
    """Write an installable plugin package in ./NAME."""
    from ..scaffold import new_plugin

    folder = new_plugin(name, kind)
    print(f"Wrote ./{folder}. Install it with: pip install -e ./{folder}")


@app.command()
def check(target: Scenario, settings: Sets = None) -> None:
    """Test a simulator for the faults that silently spoil results."""
    from ..checks import suite
    from ..settings import assignments

    found = suite.check(target, assignments(settings or ()))
    for finding in found.findings:
        print(f"{finding.level:8}{finding.check}{': ' * bool(finding.message)}{finding.message}")
    if found.failures:
        raise typer.Exit(1)


@app.command()
def tune(
    scenario: Scenario, policy: Annotated[str | None, Option("--policy", "-p", help="The learner or rule.")] = None,
    trials: Annotated[int, Option(help="Settings to try.")] = 20,
    ranges: Ranges = None,
    output: Annotated[Path | None, Option("--output", "-o", help="The scenario file to write.")] = None,
    settings: Sets = None, episodes: Annotated[int | None, Option(help="Validation episodes for each trial.")] = None,
    seeds: Annotated[int | None, Option(help="Fresh trainings that test the gain (3).")] = None, seed: Seed = None,
    budget: Budget = None, steps: Steps = None, workers: Workers = None, out: Out = None, time_limit: TimeLimit = None,
    device: Device = None, cluster: Cluster = None,
) -> None:  # fmt: skip
    """Tune a learner or a rule on validation episodes, and write a scenario file."""
    options = dict(locals())
    from ..settings import assignments
    from ..studies import tuning

    typed = assignments(ranges or ())
    options["ranges"] = {key: tuple(text.split(":")) if ":" in text else text.split("|") for key, text in typed.items()}
    options["settings"] = assignments(settings or ())
    result = tuning.tune(**options)
    print(*result.failures, result, f"Scenario file: {result.file}", sep="\n")
    if result.failures:
        raise typer.Exit(1)


def _study(command: Any, scenarios: list[str], policies: list[str] | None, dry_run: bool, **options: Any) -> None:
    from ..studies.worker import STARTED_AHEAD, Worker

    STARTED_AHEAD.extend([] if dry_run or options["cluster"] else [Worker()])
    from .. import api
    from ..settings import assignments
    from .output import show_plan, show_results

    options = {key: None if value is False else value for key, value in options.items()}
    options["settings"] = assignments(options["settings"] or ())
    if dry_run:
        show_plan(*api.prepare(command, scenarios, policies, options)[1:])
        return
    try:
        results = getattr(api, command)(scenarios, policies, **options)
    except KeyboardInterrupt:
        print("Interrupted. Finished jobs are kept: give the same command again to continue.", file=sys.stderr)
        raise typer.Exit(130) from None
    show_results(results, results.folder / "report.html")
    if command == "train" and results.record.scenarios[0].policies[0].deploy_seed is not None:
        print(f"Saved policy: {results.folder}")
    if results.failures:
        raise typer.Exit(1)
