"""Which column of a user's log is what, and how its states and actions become numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError, unknown
from ..inputs.cells import plain
from ..inputs.tables import Table, read_table
from ..settings import Settings, setting
from ..simulators.spaces import Array

MAX_LOG_MB = 4096
MOST_ACTIONS = 1000
MOST_CATEGORIES = 64
ROLES = {
    "episode": ["episode_id", "patient", "patient_id", "subject", "subject_id", "stay_id", "icustay_id", "trajectory"],
    "id": ["session", "session_id"],
    "step": ["t", "stage", "visit", "timestep"],
    "time": ["timestamp", "date", "datetime"],
    "action": ["treatment", "arm", "item", "item_id", "dose"],
    "reward": ["outcome", "click", "clicked", "y"],
    "probability": ["propensity", "propensity_score", "p_behaviour", "p_behavior", "pscore", "action_prob", "prob"],
    "terminated": ["terminal", "done"],
    "truncated": ["timeout"],
    "censored": ["dropout", "lost_to_follow_up"],
    "elapsed": [],
    "target": ["p_target", "target_probability"],
    "q": ["q_hat"],
    "v": ["v_hat"],
}


class LogColumns(Settings):
    """The headings of the columns that are not found by their usual names."""

    UNSPLIT = ("stages",)

    episode: str | None = setting(None, "Names the episode or patient; with none, each row is an episode")
    step: str | None = setting(None, "Orders an episode's rows: a number or a time")
    state: tuple[str, ...] = setting((), "What was known before the action")
    action: str | None = setting(None, "The action")
    reward: str | None = setting(None, "The reward, or the outcome")
    probability: tuple[str | float, ...] = setting(
        (), "The logged action's chance: a column or a number, for each stage"
    )
    terminated: str | None = setting(None, "The episode came to its end")
    truncated: str | None = setting(None, "It reached the horizon")
    censored: str | None = setting(None, "It went on unseen, as when a patient drops out")
    stages: tuple[str, ...] = setting((), "With one row a patient: ACTION=COLUMN,... for each stage")
    minimise: bool = setting(False, "Less reward is better")


def open_table(source: Any, columns: LogColumns) -> tuple[Table, dict[str, str]]:
    """The table under its own headings, and the heading of each role that it has."""
    named = {role: heading for role, heading in columns if role in ROLES and isinstance(heading, str)}
    mentioned = [*named.values(), *columns.state, *(name for stage in columns.stages for name in _words(stage))]
    hints = [*mentioned, *map(str, columns.probability), *(name for role in ROLES for name in (role, *ROLES[role]))]
    table = read_table(source, dict.fromkeys(hints, ()), (), others=True, limit_mb=MAX_LOG_MB).as_written()
    roles = {role: find(table, heading) for role, heading in named.items()}
    taken = {find(table, name) for name in mentioned}
    for role in (role for role in ROLES if role not in roles and not (role == "probability" and columns.probability)):
        usual = {plain(name) for name in (role, *ROLES[role])}
        found = [heading for heading in table.headings if plain(heading) in usual and heading not in taken]
        found = [heading for heading in found if plain(heading) == role] or found
        if len(found) > 1 and role not in ("time", "id"):
            raise InputError(
                f"{table.path}: both {found[0]!r} and {found[1]!r} may be the {role}. Name one with --{role}."
            )
        if found:
            roles[role] = found[0]
    for role in ("reward", "action")[: 1 if columns.stages else 2]:
        if role not in roles:
            hint = ", or with one row a patient, each stage with --stage ACTION=COLUMN,COLUMN" * (role == "action")
            raise InputError(f"{table.path} has no column {role!r}. Name it with --{role}{hint}.")
    return table, roles


def _words(stage: str) -> list[str]:
    return [word.strip() for word in stage.replace("=", ",", 1).split(",") if word.strip()]


def stage_columns(table: Table, stage: str) -> list[str]:
    """The action, then what is first known at this stage."""
    return [find(table, word) for word in _words(stage) or [stage]]


def find(table: Table, heading: str) -> str:
    if heading in table.headings:
        return heading
    for name in table.headings:
        if plain(name) == plain(heading):
            return name
    raise InputError(f"{table.path}: {unknown('column', heading, table.headings)}")


def read_chances(table: Table, typed: str | float, asked: Array | None = None) -> Array:
    """A column, or one number for all rows. Only the `asked` rows need a value."""
    try:
        chances = np.full(len(table), float(typed))
    except ValueError:
        chances = table.numbers(column := find(table, str(typed)), np.nan)
        faulty = ~((chances > 0) & (chances <= 1)) & (True if asked is None else asked)
        table.refuse(faulty, column, "must be above 0 and at most 1, as the action was taken")
        return chances
    if not 0 < chances[0] <= 1:
        raise InputError(f"A probability must be above 0 and at most 1, not {typed}.")
    return chances


def encode_fields(table: Table, columns: Sequence[str], name: str) -> dict[str, Array]:
    """One field, over the rows of all these columns in turn: a number with a flag for gaps, or categories."""
    if all(table.holds_numbers(column) or column not in table for column in columns):
        values = np.concatenate([table.numbers(column, np.nan, -np.inf).astype(np.float32) for column in columns])
        missing = np.isnan(values)
        return {name: np.nan_to_num(values, copy=False)} | ({f"{name}_missing": missing} if missing.any() else {})
    codes, texts = _categories(table, columns)
    if len(texts) > MOST_CATEGORIES:
        return {name: codes}
    return {f"{name}={text}": codes == code for code, text in enumerate(texts) if code or len(texts) != 2}


def _categories(table: Table, columns: Sequence[str]) -> tuple[Array, list[str]]:
    """Sorted, and whatever their letter case."""
    coded = [table.labels(column, optional=True) for column in columns]
    spelt = {text.casefold(): text for _, texts in reversed(coded) for text in reversed(texts)}
    place = {key: index for index, key in enumerate(sorted(spelt))}
    codes = [np.array([place[text.casefold()] for text in texts], np.int32)[own] for own, texts in coded]
    return np.concatenate(codes), [spelt[key] for key in place]


def encode_actions(table: Table, columns: Sequence[str]) -> tuple[Array, int, tuple[Any, ...]]:
    """Indexes (-1 for an empty cell) over these columns in turn, their count, and their labels.

    Whole numbers from 0 are their own indexes, so that a policy carries over to a simulator.
    """
    import pandas as pd

    labels: list[Any]
    if all(table.holds_numbers(column) for column in columns):
        values = np.concatenate([table.numbers(column, np.nan, -np.inf) for column in columns])
        codes, numbers = pd.factorize(values, sort=True)
        if (
            len(numbers)
            and not (numbers % 1).any()
            and numbers[0] >= 0
            and numbers[-1] < min(2 * len(numbers) + 30, MOST_ACTIONS)
        ):
            return np.nan_to_num(values, nan=-1).astype(np.int32), int(numbers[-1]) + 1, ()
        labels = [int(number) if number % 1 == 0 else float(number) for number in numbers[: MOST_ACTIONS + 1]]
    else:
        codes, labels = _categories(table, columns)
        kept = [code for code, text in enumerate(labels) if text not in ("", "NA")]
        renumbered = np.full(len(labels), -1)
        renumbered[kept] = range(len(kept))
        codes, labels = renumbered[codes], [labels[code] for code in kept]
    if len(labels) > MOST_ACTIONS:
        raise InputError(
            f"{table.path}: {columns[0]} has over {MOST_ACTIONS:,} different actions. Group them into levels."
        )
    return codes.astype(np.int32), len(labels), tuple(labels)
