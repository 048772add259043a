"""Turns what a user typed as a policy into its chances in the log's situations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from ..inputs.cells import plain
from ..inputs.tables import read_table
from ..policies.choice import Choice, choose, label_of
from ..policies.learner import LogLearner
from ..policies.policy import Policy, TrainedPolicy
from ..policies.saved import pack_policy
from ..policies.training import Training
from ..scenario import Scenario
from ..settings import split_name
from ..simulators.spaces import Array, Observation
from .columns import ROLES, encode_actions
from .log import UNKNOWN, Log, distinct
from .models import Target

MOST_CHANCES = 400_000_000
LEARNING_ROWS = 200_000
CHUNK = 65_536
COLUMN = "target"  # the policy whose chances are a column of the log


class Lookup(Policy):
    """A policy that is only ever asked for its chances."""

    def act(self, observation: Observation, rows: Array) -> Array:
        raise TypeError("This policy only has chances.")


class Always(Lookup):
    """The same action for all: one for every step, or one for each of the first steps."""

    time_varying = True

    def __init__(self, log: Log, typed: str) -> None:
        names = [str(label).casefold() for label in log.spaces.labels or range(log.spaces.choices)]
        wanted = [word.strip().casefold() for word in typed.split(",")]
        for word in (word for word in wanted if word not in names):
            raise unknown("action", word, map(str, log.spaces.labels or names))
        self._actions = [names.index(word) for word in wanted]

    def probabilities(self, observation: Observation, step: int) -> Array:
        action = self._actions[min(step, len(self._actions) - 1)]
        return np.broadcast_to(np.arange(observation.mask.shape[1]) == action, observation.mask.shape)


class Listed(Lookup):
    """From a table with some of the state's fields, the action and optionally its probability."""

    def __init__(self, log: Log, path: Path) -> None:
        spaces, self._path = log.spaces, path
        columns = {role: ROLES[role] + ROLES["target"] * (role == "probability") for role in ("action", "probability")}
        table = read_table(path, columns, ["action"], others=True)
        fields = {plain(name): index for index, name in enumerate(spaces.context)}
        keys = [heading for heading in table.headings if heading not in columns and heading in table]
        for heading in (heading for heading in keys if plain(heading) not in fields):
            raise InputError(f"{path}: {unknown('field of the log', heading, spaces.context)}")
        self._fields = [fields[plain(heading)] for heading in keys]
        self._names = keys
        actions, _, labels = encode_actions(table, ["action"])
        known = [str(label).casefold() for label in spaces.labels or range(spaces.choices)]
        typed = [str(labels[action] if labels else action).casefold() for action in actions]
        # An action that the log never shows gets a place of its own, as unsupported.
        places = [known.index(name) if name in known else len(known) for name in typed]
        states = (
            np.array([table.numbers(key, low=-np.inf) for key in keys], np.float32).reshape(len(keys), len(table)).T
        )
        self._chances: dict[bytes, Array] = {}
        for state, place, chance in zip(states, places, table.numbers("probability", 1), strict=True):
            self._chances.setdefault(state.tobytes(), np.zeros(len(known) + 1))[place] += chance
        for row, state in enumerate(states):
            if abs((total := self._chances[state.tobytes()].sum()) - 1) > 0.01:
                raise table.error(row, f"the probabilities in this state add up to {total:.4g}, not to 1")

    def probabilities(self, observation: Observation, step: int) -> Array:
        keys = observation.context[:, self._fields]
        numbers, firsts = distinct([*keys.T, np.zeros(len(keys))])
        for state in (state for state in keys[firsts] if state.tobytes() not in self._chances):
            where = ", ".join(f"{name} = {value:g}" for name, value in zip(self._names, state, strict=True))
            raise InputError(f"{self._path} has no row for {where}, which is in the log.")
        return np.array([self._chances[state.tobytes()][:-1] for state in keys[firsts]])[numbers]


@dataclass
class Candidate:
    """A policy to estimate. A learner has a policy for each fold, learned from the others."""

    label: str
    policies: Sequence[Policy] = ()  # none where the log has its chances in a column
    choice: Choice | None = None  # of a learner that has yet to learn
    folds: Array | None = None  # each episode's
    files: dict[str, bytes] = field(default_factory=dict)
    words: Sequence[str] = ()


def read_candidate(typed: Any, log: Log, scenario: Scenario) -> Candidate:
    label = label_of(typed)
    name, settings = split_name(label)
    if label == COLUMN:
        if "target" not in log.given:
            raise InputError("Name a policy with -p, or give the log a column p_target with its chance of each action.")
        return Candidate(label)
    if name == "always" and not callable(typed):
        if list(settings) != ["action"]:
            raise InputError("Write always[action=A], or always[action=A,B] for one action a stage.")
        return Candidate(label, [Always(log, settings["action"])])
    if Path(label).expanduser().is_file() and not label.endswith((".py", ".zip")):
        return Candidate(label, [Listed(log, Path(label).expanduser())])
    choice = choose("random" if label == "uniform" else typed, scenario, Path.cwd())
    if choice.kind in ("planner", "solver", "bound"):
        raise InputError(f"{label} needs a running simulator, so a log cannot score it.")
    if choice.kind != "learner":
        return Candidate(label, [choice.policy(scenario)])
    if isinstance(learner := choice.learner(), LogLearner):
        return Candidate(label, choice=choice)
    if learner.needs != "model":
        raise InputError(f"{name} does not learn from a log. Train it first, and name the saved policy.")
    learner.train(training := Training(scenario, 1))
    return Candidate(label, [choice.mixed(training.policy, scenario)])


def learn(candidate: Candidate, log: Log, scenario: Scenario, folds: int, seed: int) -> None:
    """No episode is scored by a policy that learned from it. The one that is saved learns from them all."""
    if not (choice := candidate.choice):
        return
    learner, rng = choice.learner(), np.random.default_rng(seed)
    assert isinstance(learner, LogLearner)
    if len(log.lengths) < folds:
        raise InputError(f"Learning and scoring on different episodes needs {folds} of them at least.")
    candidate.folds = rng.permutation(len(log.lengths)) % folds

    def fit(part: Log) -> TrainedPolicy:
        return learner.fit(part.sample(LEARNING_ROWS, rng), rng)

    whole = fit(log)
    candidate.policies = [choice.mixed(fit(log.take(candidate.folds != fold)), scenario) for fold in range(folds)]
    candidate.words = whole.describe()
    candidate.files = pack_policy(choice.name, learner, log.spaces, whole.arrays(), trained_on="a log")


def target_of(candidate: Candidate, log: Log) -> Target:
    timed = any(policy.time_varying for policy in candidate.policies)
    cut = log.lasts[(log.following[log.lasts] != UNKNOWN) & ~log.terminated]
    folds = np.zeros(len(log.lengths), np.int8) if candidate.folds is None else candidate.folds
    states = np.concatenate([log.states, log.following[cut]])
    steps = np.concatenate([log.steps, log.steps[cut] + 1]) * np.int32(timed)
    owners = np.concatenate([folds[log.episodes], folds[log.episodes[cut]]])
    numbers, firsts = distinct([states, *[steps] * timed, *[owners] * (candidate.folds is not None)])
    if len(firsts) * log.spaces.choices > MOST_CHANCES:
        raise InputError(f"The log's distinct states x actions are more than the limit of {MOST_CHANCES:,}.")
    states, groups = states[firsts], steps[firsts].astype(np.int64) * len(candidate.policies) + owners[firsts]
    chances = np.empty((len(firsts), log.spaces.choices), np.float32 if len(firsts) > CHUNK else np.float64)
    order = np.argsort(groups, kind="stable")
    for group in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        step, fold = divmod(int(groups[group[0]]), len(candidate.policies))
        for part in np.array_split(group, -(-len(group) // CHUNK)):
            if (answer := candidate.policies[fold].probabilities(log.seen.take(states[part]), step)) is None:
                raise InputError(
                    f"{candidate.label} has a memory, or chances that it cannot state, so a log cannot score it."
                )
            chances[part] = answer
    then = np.append(numbers[1 : len(log)], UNKNOWN)
    then[log.lasts] = UNKNOWN
    then[cut] = numbers[len(log) :]
    return Target(chances, states, numbers[: len(log)], then)


def for_learners(log: Log, discount: float) -> Log:
    """Backups need some discounting to settle, unless every episode is short."""
    return replace(
        log,
        discount_rate=-np.log(discount if log.lengths.max() <= 10 else min(discount, 0.99)),
        elapsed=np.broadcast_to(1.0, len(log)),
    )
