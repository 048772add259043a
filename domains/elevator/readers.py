"""Reads an arrival table or a passenger log."""

from pathlib import Path

import numpy as np

from rlapps import Array, InputError, Table, read_table

from .traffic import HOUR, INTERVAL, Traffic, Trips

COLUMNS = {
    "origin": ("from", "from floor", "origin floor", "source", "floor"),
    "destination": ("to", "to floor", "destination floor", "dest"),
    "time": ("second", "seconds", "arrival", "arrival time", "timestamp"),
    "minute": ("minutes",),
    "date": ("day",),
    "people": ("passengers", "count", "arrivals"),
}
LOBBY = ("g", "l", "lobby", "ground")
CLOCK = r"(?i)^(.*?)[ T,]*(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? *(?:([ap])\.?m\.?)? *(?:Z|UTC|[-+]\d\d:?\d\d)?$"
SERIAL_DATES = (36_526, 73_050)  # the years 2000 to 2099, as spreadsheets count days
LONGEST = 7 * 24 * HOUR


def read_traffic(path: Path, floors: int) -> Traffic:
    """With a column `people` it is a table of mean arrivals; without, a log with a row for each person."""
    table = read_table(path, COLUMNS, required=["origin", "destination"])
    origin, destination = _floors(table, floors)
    time, days = _times(table)
    for day in dict.fromkeys(days):
        time[days == day] -= time[days == day].min()
    for row in np.flatnonzero(time > LONGEST)[:1]:
        raise table.error(row, "this is more than the limit of a week after the first arrival")
    if "people" in table.headings:
        if len(set(days)) > 1:
            raise InputError(
                f"{path}: an arrival table (with a column people) describes one day, but this has several."
            )
        starts, interval = np.unique(time, return_inverse=True)
        ends = np.append(starts[1:], 2 * starts[-1] - starts[-2] if len(starts) > 1 else HOUR)
        people = table.numbers("people")
        _refuse_round_trips(table, (origin == destination) & (people > 0))
        return Traffic(time, ends[interval], origin, destination, people)
    _refuse_round_trips(table, origin == destination)
    logs = {}
    for day in dict.fromkeys(days):
        rows = np.flatnonzero(days == day)
        rows = rows[np.argsort(time[rows], kind="stable")]
        logs[day or path.stem] = Trips(time[rows], origin[rows], destination[rows])
    start = time // INTERVAL * INTERVAL
    return Traffic(start, start + INTERVAL, origin, destination, np.full(len(time), 1 / len(logs)), logs)


def _refuse_round_trips(table: Table, faulty: Array) -> None:
    for row in np.flatnonzero(faulty)[:1]:
        raise table.error(row, "the origin and the destination are the same floor")


def _floors(table: Table, floors: int) -> Array:
    """The lobby is floor 1, unless a floor 0 or a named lobby appears."""
    both = []
    for column in ("origin", "destination"):
        cells = table.text(column).str.lower()
        cells = cells.mask(cells.isin(LOBBY), "0")
        table.refuse(~cells.str.fullmatch(r"\d{1,9}([.,]0*)?"), column, "must be a floor's number, with no basements")
        both.append(cells.str.extract(r"(\d+)")[0].astype(int))
    numbers = np.array(both)
    numbers -= min(numbers.min(), 1)
    for row in np.flatnonzero(numbers.max(0) >= floors)[:1]:
        raise table.error(row, f"the building has {floors} floors, and the file needs floors={numbers.max() + 1}")
    return numbers


def _times(table: Table) -> tuple[Array, Array]:
    """Seconds, and each row's day. Days are only told apart, so the spelling of a date does not matter."""
    days = table.text("date").to_numpy(str) if "date" in table else np.full(len(table), "")
    column = "time" if "time" in table else "minute"
    if column not in table:
        raise InputError(f"{table.path} needs a column time (seconds, or the time of day) or minute.")
    parts = table.text(column).str.extract(CLOCK)
    if parts[1].isna().iloc[0]:
        numbers = table.numbers(column)
        if (numbers % 1).any() and np.ptp(numbers) < 366 and SERIAL_DATES[0] < numbers.min() < SERIAL_DATES[1]:
            raise table.error(
                0, f"{column} may be in seconds or a spreadsheet's dates. Write it from 0, or as a time of day"
            )
        return numbers * (1 if column == "time" else 60), days
    hour, minute, second = parts[[1, 2, 3]].fillna({3: "0"}).to_numpy(float).T
    table.refuse(~((hour < 24) & (minute < 60) & (second < 61)), column, "must be a time of day, as in the first row")
    half = parts[4].fillna("").str.lower().to_numpy(str)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    return hour * HOUR + minute * 60 + second, days if "date" in table else parts[0].to_numpy(str)
