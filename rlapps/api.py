"""The Python API. The commands of the same names are a thin layer on it."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .files import file_name
from .policies.saved import DESCRIPTION, WEIGHTS
from .simulators.compiler import when_compiling
from .studies import executors
from .studies.folder import RunFolder
from .studies.plan import Contest, plan
from .studies.runner import Runner
from .studies.study import Command, Request, read_request

if TYPE_CHECKING:
    from .results import Results

Scenarios = str | Path | Sequence[str | Path]


def compare(scenarios: Scenarios, policies: Any = None, **options: Any) -> Results:
    """Trains the learners, tests every policy on the same episodes, and writes a run folder.

    `scenarios` is one, several, or a study file. `policies` are names, saved policies' folders or functions.
    The options are a study file's keys (`settings`, `episodes`, `seeds`, `steps`, `out`, ...), `allow_pickle` and
    `progress`. Failed jobs do not raise: they are in the results' `failures`.
    """
    return _run("compare", scenarios, policies, options)


def evaluate(scenarios: Scenarios, policies: Any = None, **options: Any) -> Results:
    """Like `compare`, but never trains. By default it tests the scenario's rules."""
    return _run("evaluate", scenarios, policies, options)


def train(scenario: str | Path, learner: str | None = None, **options: Any) -> Results:
    """Trains and tests one learner. The run folder, `out`, is then also a saved policy."""
    return _run("train", scenario, learner, options)


def prepare(
    command: Command, scenarios: Scenarios, policies: Any, options: dict[str, Any]
) -> tuple[Request, list[Contest], RunFolder]:
    """Checks all input and plans the jobs. Writes nothing."""
    targets = [str(one) for one in ([scenarios] if isinstance(scenarios, str | Path) else scenarios)]
    if policies is not None and (callable(policies) or isinstance(policies, str | Path)):
        policies = [policies]
    request = read_request(command, targets, {"policies": list(policies or ()) or None, **options})
    contests = plan(request)
    folder = RunFolder(request.study.out or Path("runs", file_name(re.sub(r"[^a-z0-9_+]+", "-", request.name.lower()))))
    for contest in contests:
        for trials in contest.trials.values():
            choice, home = trials[0].test.policy, folder.path.resolve()
            if (
                choice.kind == "saved"
                and choice.path
                and (choice.path == home or choice.path.is_relative_to(home / "policies"))
            ):
                raise InputError(
                    f"The saved policy {choice.label} is part of the run in {folder.path}. Choose another --out."
                )
    return request, contests, folder


@cache
def _say_compiling() -> None:
    print("Compiling. It takes some seconds, and later runs start without it.", file=sys.stderr)


def _run(command: Command, scenarios: Scenarios, policies: Any, options: dict[str, Any]) -> Results:
    show_progress = options.pop("progress", True)
    on_compile = _say_compiling if show_progress else lambda: None
    with when_compiling(on_compile if sys.stderr.isatty() else lambda: None):  # in a log, bad input stays one line
        request, contests, folder = prepare(command, scenarios, policies, options)
    study = request.study
    with executors.open_executor(study, on_compile) as submit, folder:
        runner = Runner(folder, submit, show_progress)
        runner.start([trial for contest in contests for trials in contest.trials.values() for trial in trials])
        from .studies.collect import Collector  # pandas and matplotlib load while the workers start

        runner.finish()
        collector = Collector(request, runner)
        results = collector.results(contests)
        files = collector.files | results.files()
        trained = results.record.scenarios[0].policies[0]
        if command == "train" and trained.deploy_seed is not None:
            files |= {name: files[f"{trained.saved[trained.deploy_seed]}/{name}"] for name in (DESCRIPTION, WEIGHTS)}
        if study.tensorboard:
            from .reports.tensorboard import event_files

            files |= event_files(results.curves)
        if earlier := folder.publish(files):
            print(f"{folder.path} held other results. They are now in {earlier}.", file=sys.stderr)
    return results
