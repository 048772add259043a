"""`study.json`: what was run, and all that a report needs beside the rows. No plugin is needed to read it."""

from typing import Any

from pydantic import BaseModel

from .domain import Metric

FORMAT = 1


class PolicyRecord(BaseModel):
    label: str
    kind: str
    settings: dict[str, Any] = {}
    seeds: int = 0  # trainings that were planned; 0 for a policy that this run did not train
    steps: int = 0  # planned for each
    sees: str = ""  # what it knows beyond the observation
    remark: str = ""
    trades_off: str = ""
    stochastic: bool = False
    failures: list[str] = []
    deploy_seed: int | None = None  # the best on validation episodes
    saved: dict[int, str] = {}  # each seed's policy folder, within the run folder
    picture: str | None = None
    words: list[str] = []  # what the seed to deploy has learned, where it can say


class WorstEpisode(BaseModel):
    """That of the leading policy; for a learner, of the seed to deploy."""

    policy: str
    episode: int
    command: str = ""  # that films it beside the reference
    picture: str | None = None


class ScenarioRecord(BaseModel):
    label: str
    spec: dict[str, Any]
    worlds: str
    metrics: list[Metric]  # the first is primary
    episodes: int
    listed: bool  # the test episodes are a fixed list of instances
    resampled: bool = False  # the one episode is a history, and intervals come from resamples of its periods
    reference: str
    best_rule: str | None
    left_out: list[str]
    margin: float | None
    policies: list[PolicyRecord]
    notes: list[str] = []
    objectives: list[str] = []
    units: dict[str, str] = {}  # of the settings that have one
    notice: str = ""
    worst: WorstEpisode | None = None

    def policy(self, label: str) -> PolicyRecord:
        return next(policy for policy in self.policies if policy.label == label)


class RunRecord(BaseModel):
    format: int = FORMAT
    commands: list[str]
    seed: int
    versions: dict[str, str]
    hardware: str
    scenarios: list[ScenarioRecord]

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(scenario.notice for scenario in self.scenarios if scenario.notice))
