"""Reads a user's log: a row for each decision, or a row for each patient with the stages in columns."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs.cells import plain
from ..inputs.tables import Table
from ..simulators.spaces import Array, Observation, Spaces
from .columns import LogColumns, encode_actions, encode_fields, find, open_table, read_chances, stage_columns
from .log import UNKNOWN, Log, pooled
from .recording import state_names

MOST_ROWS = 50_000_000
MOST_STATE_IDS = 2048
STATE = re.compile(r"(state|observation|obs)($|[_ .]|(?=\d))", re.IGNORECASE)


def read_log(source: Any, spaces: Spaces | None = None, **columns: Any) -> Log:
    """From a path or a DataFrame. With a scenario's `spaces`, the log must have its fields."""
    named = LogColumns(**columns)
    table, roles = open_table(source, named)
    if len(table) > MOST_ROWS:
        raise InputError(f"{table.path} has more than the limit of {MOST_ROWS:,} rows.")
    if named.stages and spaces:
        raise InputError("A scenario's log has a row for each decision, so it takes no --stage.")
    log = _read_trial(table, roles, named) if named.stages else _read_decisions(table, roles, named, spaces)
    table.release()
    if named.minimise:
        given = {name: values if name == "target" else -values for name, values in log.given.items()}
        log = replace(log, rewards=-log.rewards, given=given)
    return log


def _read_decisions(table: Table, roles: dict[str, str], named: LogColumns, spaces: Spaces | None) -> Log:
    table, lengths = _in_order(table, roles)
    lasts = lengths.cumsum() - 1
    notes: list[str] = []
    flags = {}
    for role in ("terminated", "truncated", "censored"):
        marked = table.flags(roles[role]) if role in roles else np.zeros(len(table), np.bool_)
        flags[role] = marked[lasts]
        marked[lasts] = False
        if role != "censored" and role in roles:  # which is often written on all of a patient's rows
            table.refuse(marked, roles[role], "can be set on an episode's last row only")
    # A flag named `done` is often set at a time-out too.
    unsure = "terminated" not in roles or plain(roles["terminated"]) == "done"
    stopped = flags["censored"] | (flags["truncated"] & unsure)
    terminated = (flags["terminated"] | ("terminated" not in roles)) & ~stopped

    columns = _state_columns(table, roles, named, notes) if not spaces else _scenario_columns(table, spaces, named)
    actions, spaces, seen, numbers = _read_states(table, roles["action"], columns, lasts, spaces)
    following = np.append(numbers[1 : len(table)], UNKNOWN)
    following[lasts] = numbers[len(table) :] if len(numbers) > len(table) else UNKNOWN
    if spaces.acting == "discrete":
        table.refuse(
            (actions < 0) | (actions >= spaces.choices), roles["action"], f"must be from 0 to {spaces.choices - 1}"
        )
        table.refuse(~seen.mask[numbers[: len(table)], actions], roles["action"], "must be legal in that state")
    typed = named.probability[0] if named.probability else roles.get("probability", "")
    behaviour = read_chances(table, typed) if named.probability or str(typed) in table else None
    given = {
        role: table.numbers(roles[role], low=-np.inf) for role in ("target", "q", "v") if roles.get(role, "") in table
    }
    if "target" in given:
        table.refuse((given["target"] < 0) | (given["target"] > 1), roles["target"], "must be from 0 to 1")
    elapsed = table.numbers(roles["elapsed"], 1) if "elapsed" in roles else np.broadcast_to(1.0, len(table))
    rewards = _rewards(table, roles["reward"], lengths, flags["censored"], notes)
    return Log(
        spaces, seen, numbers[: len(table)], following, actions, rewards, elapsed, lengths, terminated,
        flags["censored"], behaviour, given, notes,
    )  # fmt: skip


def _in_order(table: Table, roles: dict[str, str]) -> tuple[Table, Array]:
    """The rows by episode and then by time, and each episode's length."""
    if not (column := roles.get("episode", roles.get("id"))):
        for role in roles.keys() & {"step", "terminated", "truncated"}:
            raise InputError(
                f"{table.path} has the column {roles[role]!r}, but none for the episode. Name it with --episode."
            )
        return table, np.ones(len(table), np.int64)
    episodes, _ = table.labels(column)
    clock = roles.get("step", roles.get("time"))
    times = np.arange(len(table)) if clock is None else table.moments(clock)
    moves = np.diff(episodes)
    if ((moves < 0) | ((moves == 0) & (np.diff(times) < 0))).any():
        order = np.lexsort([times, episodes])
        table, episodes, times = table.take(order), episodes[order], times[order]
    for row in np.flatnonzero((np.diff(episodes) == 0) & (np.diff(times) == 0) & ("step" in roles))[:1]:
        raise table.error(row + 1, f"an earlier row has the same {column} and {clock}")
    return table, np.bincount(episodes)


def _state_columns(table: Table, roles: dict[str, str], named: LogColumns, notes: list[str]) -> dict[str, str]:
    """Each field's name and column."""
    if named.state:
        return {(column := find(table, heading)): column for heading in named.state}
    taken = {*roles.values(), *(find(table, name) for name in map(str, named.probability) if name[:1].isalpha())}
    free = [
        column
        for column in table.headings
        if column not in taken and column and not re.match(r" ?\(\d+\)$|Unnamed", column)
    ]
    free = [column for column in free if not re.search("^next|next$", plain(column))]
    if marked := [column for column in free if STATE.match(column)]:
        return {re.sub(r"(?i)^state_(?=\D)", "", column): column for column in marked}
    notes.append(
        f"The state is taken to be {', '.join(free) or 'empty'}. If any of it was not known before the action, "
        "name the state with --state."
    )
    return {column: column for column in free}


def _scenario_columns(table: Table, spaces: Spaces, named: LogColumns) -> dict[str, str]:
    """In the scenario's order."""
    headings, names = {plain(heading): heading for heading in table.headings}, state_names(spaces)
    if len(named.state) == len(names):
        return {name: find(table, heading) for name, heading in zip(names, named.state, strict=True)}
    if spaces.levels and "state" in headings and plain(f"state {names[0]}") not in headings:
        return {"": headings["state"]}  # the state's number
    found = {name: headings.get(plain(f"state {name}"), headings.get(plain(name), "")) for name in names}
    for name in (name for name, column in found.items() if not column):
        raise InputError(f"{table.path} has no column for the scenario's field {name!r}.")
    return found


def _read_states(
    table: Table, action: str, columns: dict[str, str], lasts: Array, spaces: Spaces | None
) -> tuple[Array, Spaces, Observation, Array]:
    """The actions, the spaces, the distinct observations, and the numbers of each row's and of any last states."""
    twins = {plain(heading): heading for heading in table.headings}
    nexts = {name: twins.get(f"next{plain(c)}", twins.get(f"{plain(c)}next")) for name, c in columns.items()}
    ends = [nexts[name] for name in columns] if columns and all(nexts.values()) else []
    extended = table.continued(lasts, dict(zip(columns.values(), map(str, ends), strict=False))) if ends else table
    if spaces:
        if spaces.acting != "discrete":
            raise InputError(f"A log's actions must be a choice among a few, and this scenario's are {spaces.acting}.")
        actions = table.numbers(action)
        table.refuse(actions % 1 != 0, action, "must be an action's index")
        return actions.astype(np.int32), spaces, *pooled(_scenario_states(extended, columns, spaces, len(table)))
    actions, choices, labels = encode_actions(table, [action])
    table.refuse(actions < 0, action, "must be an action")
    legal = [columns.pop(f"legal_{choice}") for choice in range(choices) if f"legal_{choices - 1}" in columns]
    fields = {name: values for own, c in columns.items() for name, values in encode_fields(extended, [c], own).items()}
    context = np.empty((len(extended), len(fields)), np.float32)
    for index, name in enumerate(names := list(fields)):
        context[:, index] = fields.pop(name)
    mask = (
        np.column_stack([extended.flags(column) for column in legal])
        if legal
        else np.broadcast_to(True, (len(context), choices))
    )
    seen, numbers = pooled(Observation(context, np.zeros((len(context), choices, 0), np.float32), mask))
    ids = seen.context
    numbered = names == ["state"] and not (ids % 1).any() and ids.min() >= 0 and ids.max() < MOST_STATE_IDS
    levels = (int(ids.max()) + 1,) if numbered else ()
    spaces = Spaces(context=tuple(names), choices=choices, masked=bool(legal), levels=levels, labels=labels)
    return actions, spaces, seen, numbers


def _scenario_states(table: Table, columns: dict[str, str], spaces: Spaces, rows: int) -> Observation:
    """Rows past the log's own are last states, which may be empty."""
    limits = [np.prod(spaces.levels)] if "" in columns else spaces.levels
    values = np.empty((len(table), len(columns)), np.float32)
    for index, column in enumerate(columns.values()):
        numbers = table.numbers(column, np.nan, -np.inf)
        numbers[rows:] = np.nan_to_num(numbers[rows:])
        table.refuse(np.isnan(numbers), column, "must be a number")
        if index < len(limits):
            outside = (numbers < 0) | (numbers >= limits[index]) | (numbers % 1 != 0)
            table.refuse(outside, column, f"must be a whole number from 0 to {limits[index] - 1}")
        values[:, index] = numbers
    if "" in columns:
        values = np.column_stack(np.unravel_index(values[:, 0].astype(np.int64), spaces.levels)).astype(np.float32)
    context, candidates, mask = np.split(
        values, np.cumsum([spaces.width, spaces.choices * len(spaces.columns)]), axis=1
    )
    legal = mask > 0 if mask.size else np.broadcast_to(True, (len(table), spaces.choices))
    return Observation(np.ascontiguousarray(context), candidates.reshape(len(table), spaces.choices, -1).copy(), legal)


def _rewards(table: Table, column: str, lengths: Array, censored: Array, notes: list[str]) -> Array:
    rewards = (
        table.numbers(column, np.nan, -np.inf) if table.holds_numbers(column) else table.flags(column).astype(float)
    )
    firsts, blank = lengths.cumsum() - lengths, np.isnan(rewards)
    for row in firsts[np.logical_and.reduceat(blank, firsts) & ~censored][:1]:
        raise table.error(row, f"this episode has no {column}. Fill it in, or mark the episode in a column 'censored'")
    rewards[blank] = 0
    long = lengths > 1
    highest, lowest = (extreme.reduceat(rewards, firsts)[long] for extreme in (np.maximum, np.minimum))
    if long.sum() >= 10 and np.ptp(highest) and np.array_equal(highest, lowest):
        notes.append(f"{column} is the same on all of an episode's rows, so it counts once, at the end.")
        outcomes, rewards = rewards[firsts], np.zeros(len(rewards))
        rewards[firsts + lengths - 1] = outcomes
    return rewards


def _read_trial(table: Table, roles: dict[str, str], named: LogColumns) -> Log:
    """A stage whose action is empty did not take place. The state holds all that is known by then."""
    stages, count = [stage_columns(table, stage) for stage in named.stages], len(table)
    actions, choices, labels = encode_actions(table, [stage[0] for stage in stages])
    actions = actions.reshape(len(stages), count).T
    held = actions >= 0
    table.refuse(~held[:, 0], stages[0][0], "must be an action")
    for stage in range(2, len(stages)):
        table.refuse(held[:, stage] & ~held[:, stage - 1], stages[stage][0], "must be empty, as the stage before is")
    fields: dict[str, Array] = {"stage": np.zeros(count)}
    known = []
    for stage, (action, *columns) in enumerate(stages):
        for column in columns:
            fields |= encode_fields(table, [column], column)
        known.append(list(fields)[1:])
        if stage < len(stages) - 1:  # later stages know this action
            for choice in np.unique(actions[held[:, stage], stage])[1:]:
                fields[f"{action}={labels[choice] if labels else choice}"] = actions[:, stage] == choice
    context = np.column_stack(list(fields.values())).astype(np.float32)[:, None].repeat(len(stages), axis=1)
    context *= np.array([[name in own for name in fields] for own in known])
    context[..., 0] = np.arange(len(stages))
    offered = (actions[..., None] == np.arange(choices)).any(0)
    mask = np.broadcast_to(offered, (count, *offered.shape))[held]
    seen, numbers = pooled(Observation(context[held], np.zeros((len(mask), choices, 0), np.float32), mask))
    lengths, rewards = held.sum(1), np.zeros(len(mask))
    rewards[lengths.cumsum() - 1] = table.numbers(roles["reward"], low=-np.inf)
    following = np.append(numbers[1:], UNKNOWN)
    following[lengths.cumsum() - 1] = UNKNOWN
    behaviour = None
    if typed := named.probability:
        if len(typed) not in (1, len(stages)):
            raise InputError(f"Give one probability, or one for each of the {len(stages)} stages.")
        chances = [read_chances(table, typed[stage % len(typed)], held[:, stage]) for stage in range(len(stages))]
        behaviour = np.column_stack(chances)[held]
    spaces = Spaces(context=tuple(fields), choices=choices, masked=not offered.all(), labels=labels)
    ends = (np.ones(count, np.bool_), np.zeros(count, np.bool_))
    return Log(
        spaces, seen, numbers, following, actions[held], rewards, np.ones(len(mask)), lengths, *ends, behaviour,
        stage_fields=known,
    )  # fmt: skip
