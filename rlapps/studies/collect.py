"""Gathers the outcomes of a plan's jobs into results, and into the files of the run folder."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..csv_files import to_csv
from ..files import file_name
from ..inputs.code import describe_error
from ..policies.saved import DESCRIPTION, WEIGHTS
from ..record import PolicyRecord, RunRecord, ScenarioRecord, WorstEpisode
from ..reports.figures import domain_picture
from ..results import CURVES, EPISODES, KEYS, SERIES, TIMINGS, Results
from ..scenario import Scenario
from ..settings import units_of
from .jobs import Job, Outcome, unpack
from .plan import Contest, Trial
from .provenance import hardware, versions
from .runner import Runner
from .study import Request
from .typed_commands import watch_command

PRIVILEGES = {
    "model": "the model",
    "copy": "the exact state, and a copy of the simulator",
    "solver": "the whole instance",
    "bound": "the future; it is a bound that no policy can beat",
}
RESAMPLES = "tables/resamples"
MOST_PICTURES = 12  # scenarios with pictures; a long sweep has them for its first values only


class Collector:
    def __init__(self, request: Request, runner: Runner) -> None:
        self.request, self.runner = request, runner
        self.files: dict[str, bytes] = {}
        self._rows: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._timings: list[dict[str, Any]] = []
        self._curves: list[dict[str, Any]] = []
        self._series: list[pd.DataFrame] = []
        self._words: dict[tuple[str, str, int | None], list[str]] = {}
        self._trainings_seen: set[tuple[str, str]] = set()

    def results(self, contests: list[Contest]) -> Results:
        request = self.request
        scenarios = [self._scenario(contest, index < MOST_PICTURES) for index, contest in enumerate(contests)]
        record = RunRecord(
            commands=[request.typed],
            seed=request.study.seed,
            versions=versions(),
            hardware=hardware(),
            scenarios=scenarios,
        )
        episodes = self._table("episodes") if self._rows["episodes"] else pd.DataFrame(columns=EPISODES)
        if "instance" in episodes:
            episodes["instance"] = episodes.pop("instance")
        for name in self._rows.keys() - {"episodes", RESAMPLES}:
            self.files[f"tables/{file_name(name.removeprefix('tables/'))}.csv"] = to_csv(self._table(name))
        timings = pd.DataFrame(self._timings, columns=TIMINGS).astype({"seed": "Int64"})
        curves = pd.DataFrame(self._curves, columns=CURVES)
        series = pd.concat(self._series, ignore_index=True) if self._series else pd.DataFrame(columns=SERIES)
        pictures = {name: content for name, content in self.files.items() if name.startswith("pictures/")}
        resamples = self._table(RESAMPLES) if RESAMPLES in self._rows else pd.DataFrame(columns=KEYS)
        return Results(record, episodes, timings, curves, series, resamples, pictures, self.runner.folder.path)

    def _table(self, name: str) -> pd.DataFrame:
        """In an order of its own, so that it does not depend on the order in which policies were named."""
        parts = sorted(self._rows[name], key=lambda part: (part["scenario"].iat[0], part["policy"].iat[0]))
        return pd.concat(parts, ignore_index=True)

    def _scenario(self, contest: Contest, draw: bool) -> ScenarioRecord:
        scenario, sign = contest.scenario, contest.scenario.primary.sign
        policies, means, first_episodes = [], {}, {}
        scores: dict[str, float] = {}  # of rules, on validation episodes
        for label, trials in contest.trials.items():
            record, train = _policy_record(scenario, trials), trials[0].train
            finished = [found for trial in trials if (found := self._trial(contest, trial, record))]
            if finished:
                run, score, tables = max(finished, key=lambda found: sign * (found[1] or 0))
                record.deploy_seed, first_episodes[label] = (run or 0) if train else None, tables
                record.words = self._words.get((scenario.name, label, run), [])
                means[label] = sign * tables["episodes"][scenario.primary.name].mean()
                scores |= {label: sign * score} if score is not None and not train else {}
            policies.append(record)
        self._finalise(scenario)
        reference = contest.reference or max(
            reversed(scores), key=lambda label: scores[label], default=policies[0].label
        )
        notes = list(scenario.domain.notes(scenario.settings))
        leaders = sorted(
            means.keys() - {reference} - {p.label for p in policies if p.kind == "bound"},
            key=lambda label: (-means[label], label),
        )[:2]
        by_label, worst = {record.label: record for record in policies}, None
        for label in (reference, *leaders) if draw and scenario.domain.picture else ():
            if label in first_episodes:
                by_label[label].picture = self._draw(scenario, label, first_episodes[label], 0, notes)
        # Of the policies that might be deployed: the leading challenger, or else the reference.
        challengers = [label for label in leaders if by_label[label].kind != "rule"]
        if (leader := (*challengers, reference)[0]) in first_episodes:
            worst = self._worst(contest, by_label[leader], first_episodes[leader]["episodes"], notes, draw)
            if worst:
                shown = [by_label[label] for label in dict.fromkeys([leader, reference]) if label in first_episodes]
                worst.command = watch_command(
                    self.request, scenario.name, shown, worst.episode, self.runner.folder.path
                )
        best_rule = scenario.spec.reference or (None if contest.reference else reference)
        return ScenarioRecord(
            label=scenario.name, spec=scenario.spec.model_dump(mode="json"), worlds=contest.worlds,
            metrics=scenario.metrics, episodes=trials[0].test.episodes, listed=bool(scenario.instances),
            resampled=any(RESAMPLES in tables for tables in first_episodes.values()),
            reference=reference, best_rule=best_rule, left_out=contest.left_out, margin=self.request.study.margin,
            policies=policies, notes=notes, notice=scenario.domain.notice,
            objectives=list(scenario.sample_batch.objectives), worst=worst, units=units_of(scenario.domain.settings),
        )  # fmt: skip

    def _finalise(self, scenario: Scenario) -> None:
        parts = [part for part in self._rows["episodes"] if part["scenario"].iat[0] == scenario.name]
        if not (scenario.domain.finalise and parts):
            return
        for name, values in scenario.domain.finalise(scenario.settings, pd.concat(parts, ignore_index=True)).items():
            for part, own in zip(parts, np.split(np.asarray(values), len(parts)), strict=True):
                part[name] = own

    def _trial(
        self, contest: Contest, trial: Trial, record: PolicyRecord
    ) -> tuple[int | None, float | None, dict[str, pd.DataFrame]] | None:
        """Files the trial's rows. Returns its seed, validation score and tables; None if it failed."""
        score = None
        if trial.train:
            if self._failed(trial.train, record):
                return None
            score, self._words[contest.scenario.name, record.label, trial.test.run] = self._training(
                trial.train, record
            )
        job = self.runner.test_job(trial)
        if self._failed(job, record):
            return None
        outcome = self.runner.folder.outcome(job.name)
        facts = json.loads(outcome["facts.json"])
        self._words.setdefault((job.scenario, record.label, job.run), []).extend(facts["words"])
        record.stochastic |= facts["stochastic"]
        self._timings.append(_keys(job) | {"stage": "test"} | facts)
        self._add_series(job, "Step", facts["series"])
        tables = _tables(outcome)
        if "log" in tables:
            seed = "" if job.run is None else f"-seed-{job.run}"
            self.files[f"logs/{file_name(job.scenario)}/{file_name(record.label)}{seed}.csv"] = to_csv(
                tables.pop("log")
            )
        if names := contest.scenario.instances:
            tables["episodes"]["instance"] = names[: job.episodes]
        for name, table in tables.items():
            keys = pd.DataFrame(_keys(job), index=table.index).astype({"seed": "Int64"})
            if len(table):
                self._rows[name].append(pd.concat([keys, table], axis=1))
        return job.run, facts.get("score", score), tables

    def _training(self, job: Job, record: PolicyRecord) -> tuple[float, list[str]]:
        outcome = self.runner.folder.outcome(job.name)
        facts = json.loads(outcome["facts.json"])
        folder = record.saved[job.run or 0] = (
            f"policies/{file_name(job.scenario)}/{file_name(record.label)}/seed-{job.run or 0}"
        )
        self.files |= {f"{folder}/{name}": outcome[name] for name in (DESCRIPTION, WEIGHTS)}
        if (job.name, record.label) not in self._trainings_seen:  # one training may serve a whole sweep
            self._trainings_seen.add((job.name, record.label))
            self._timings.append(_keys(job) | {"stage": "train"} | facts)
            self._curves += [_keys(job) | point for point in facts["curve"] if job.run is not None]
            self._add_series(job, "Training episode", facts["series"])
        return facts["score"], facts["words"]

    def _add_series(self, job: Job, axis: str, series: dict[str, list[float]]) -> None:
        for name, values in series.items():
            columns = {"name": name, "axis": axis, "x": range(1, len(values) + 1), "value": values}
            self._series.append(pd.DataFrame(_keys(job) | columns).astype({"seed": "Int64"}))

    def _failed(self, job: Job, record: PolicyRecord) -> bool:
        if reason := self.runner.failures.get(job.name):
            record.failures.append(f"{job.title} failed. {reason}")
        return reason is not None

    def _worst(
        self, contest: Contest, record: PolicyRecord, episodes: pd.DataFrame, notes: list[str], draw: bool
    ) -> WorstEpisode | None:
        """Plays that episode once more, as only the first few keep their tables."""
        scenario, scores = contest.scenario, episodes[contest.scenario.primary.name]
        if scores.nunique() < 2 or record.kind == "solver":
            return None
        episode = int(np.argmin(scenario.primary.sign * scores))
        worst = WorstEpisode(policy=record.label, episode=episode)
        if draw and scenario.domain.picture:
            job = self.runner.test_job(contest.trials[record.label][record.deploy_seed or 0])
            if outcome := self.runner.run(replace(job, first=episode, episodes=1, validate=False, log=False)):
                worst.picture = self._draw(scenario, record.label, _tables(outcome), episode, notes)
        return worst

    def _draw(
        self, scenario: Scenario, label: str, tables: dict[str, pd.DataFrame], episode: int, notes: list[str]
    ) -> str | None:
        """Stores the domain's picture of a test episode, and returns its path; or adds a note on why it failed."""
        own = {name.removeprefix("tables/"): table[table.episode == episode] for name, table in tables.items()}
        title = f"{label} on {scenario.instances[episode] if scenario.instances else f'test episode {episode}'}"
        path = f"pictures/{file_name(scenario.name)}/{file_name(label)}{f'.{episode}' * bool(episode)}.png"
        try:
            self.files[path] = domain_picture(scenario.domain.picture, own, title)
        except Exception as error:  # a plugin's drawing must not cost the results
            notes.append(f"The picture of {label} could not be drawn: {describe_error(error)}")
            return None
        return path


def _tables(outcome: Outcome) -> dict[str, pd.DataFrame]:
    return {name: pd.DataFrame(unpack(content)) for name, content in outcome.items() if name != "facts.json"}


def _policy_record(scenario: Scenario, trials: list[Trial]) -> PolicyRecord:
    choice, train = trials[0].test.policy, trials[0].train
    record = PolicyRecord(label=choice.label, kind=choice.kind, settings=choice.settings)
    record.seeds, record.steps = (len(trials), train.steps) if train and trials[0].seeded else (0, 0)
    if choice.kind in ("learner", "planner"):
        learner = choice.learner()
        record.sees, record.remark = PRIVILEGES.get(learner.needs, ""), learner.remark
        record.trades_off = learner.trades_off
    elif choice.kind == "rule":
        record.sees = scenario.domain.privileged.get(choice.name, "")
    elif choice.kind in ("solver", "bound"):
        record.remark = scenario.domain.solvers[choice.name].remark
        record.sees = "" if record.remark else PRIVILEGES[choice.kind]
    if choice.kind == "solver" and "seconds" in choice.settings and not choice.settings.get("iterations"):
        record.remark = "stops by the clock, so its results do not repeat exactly"
    return record


def _keys(job: Job) -> dict[str, Any]:
    return {"scenario": job.scenario, "policy": job.policy.label, "seed": job.run}
