"""Reads instances in the standard, commented, OR-Library, Taillard and flexible forms."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlapps import InputError, is_table, read_text

from .instance import MAX_DURATION, MAX_OPERATIONS, Instance, Routing
from .planners_table import COLUMNS, read_plan

MAX_FILE_MB = 32
SEPARATORS = str.maketrans(',;"|', "    ")
NUMERIC = re.compile(r"[-+]?\d+(\.\d*)?([eE][-+]?\d+)?")
WHOLE = re.compile(r"(\+?\d{1,18})(\.0*)?")
NAME = re.compile(r"\s*instance\s+(\S+)\s*", re.IGNORECASE)


def _split_options(words: Sequence[Any]) -> list[Any] | None:
    """A flexible job's line as each operation's pairs of machine and duration; None if its counts do not fit it."""
    operations, at = [], 1
    while at < len(words) and (match := WHOLE.fullmatch(str(words[at]))) and (count := int(match[1])):
        operations.append(words[at + 1 : at + 1 + 2 * count])
        at += 1 + 2 * count
    return operations if at == len(words) and str(words[0]).partition(".")[0] == str(len(operations)) else None


class Line(NamedTuple):
    number: int
    words: list[str]

    @property
    def is_data(self) -> bool:
        """Mostly numbers: a data line with a typo must be reported, not skipped as prose."""
        numbers = sum(bool(NUMERIC.fullmatch(word)) for word in self.words)
        return numbers == len(self.words) or (numbers > 2 and 3 * numbers > 2 * len(self.words))


def read_instances(path: Path) -> tuple[Instance, ...]:
    """All the instances of a file, or of a folder's files in the order of their names."""
    if not path.is_dir():
        return tuple(_read_file(path))
    notes = ("readme", "license", "licence", "sources", ".")
    files = [file for file in path.iterdir() if file.is_file() and not file.name.lower().startswith(notes)]
    if not files:
        raise InputError(f"The folder {path} has no instance files.")
    files.sort(key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(12), file.name))
    found = [(file, instance) for file in files for instance in _read_file(file)]
    uses = Counter(instance.name for _, instance in found)
    return tuple(one if uses[one.name] == 1 else replace(one, name=f"{file.name}:{one.name}") for file, one in found)


def _read_file(path: Path) -> list[Instance]:
    text = read_text(path, MAX_FILE_MB)
    return [read_plan(path)] if is_table(text, COLUMNS) else Reader(path, text).instances()


class Reader:
    """A file is prose around blocks of numbers. Each block opens with its numbers of jobs and machines."""

    def __init__(self, path: Path, content: str) -> None:
        self.path = path
        texts = [text.partition("#")[0].translate(SEPARATORS) for text in content.splitlines()]
        self.names = {number: match[1] for number, text in enumerate(texts, 1) if (match := NAME.fullmatch(text))}
        self.lines = [Line(number, text.split()) for number, text in enumerate(texts, 1) if text.strip()]
        self.position = 0

    def instances(self) -> list[Instance]:
        found: list[Instance] = []
        name = ""
        while self.position < len(self.lines):
            line = self.lines[self.position]
            self.position += 1
            if line.is_data:
                found.append(self._block(name, line, after_another=bool(found)))
                name = ""
            else:
                name = self.names.get(line.number, name)
        if not found:
            raise InputError(
                f"{self.path}, line 1: no instance found. It should open with 'jobs machines', as '6 6', "
                "or be a table with the columns job, machine and duration."
            )
        numbered = [self.path.stem if len(found) == 1 else f"{self.path.stem}-{n + 1}" for n in range(len(found))]
        return [replace(one, name=one.name or default) for one, default in zip(found, numbered, strict=True)]

    def _block(self, name: str, header: Line, after_another: bool) -> Instance:
        sections = self._peek_word() == "times"
        if not sections and (uneven := self._uneven(name, header)):
            return uneven
        if len(header.words) < 2 or (len(header.words) > 2 and not sections and not self._has_two_matrices(header)):
            extra = "the instance above has more lines than jobs, or " if after_another else ""
            raise self._error(header, f"{extra}this line should hold just the numbers of jobs and machines")
        jobs, machines = self._numbers(Line(header.number, header.words[:2]))
        if not 0 < jobs * machines <= MAX_OPERATIONS:
            raise self._error(
                header, f"an instance has from 1 to {MAX_OPERATIONS:,} operations, not {jobs * machines:,}"
            )
        if sections or self._has_two_matrices(header):
            self.position += sections
            time_lines, durations = self._matrix(jobs, machines, "durations")
            self.position += self._peek_word() == "machines"
            route_lines, routes = self._matrix(jobs, machines, "machines")
        else:
            route_lines, pairs = self._matrix(jobs, 2 * machines, f"numbers ({machines} pairs of machine and duration)")
            time_lines, routes, durations = route_lines, pairs[:, ::2], pairs[:, 1::2]
        # Machines count from 1 if none is 0 and one is `machines`. A lone 0 among those is an error, as is a lone top.
        first = int(np.count_nonzero(routes == machines) > np.count_nonzero(routes == 0))
        for job, position in np.argwhere((routes < first) | (routes >= machines + first)):
            allowed = f"{first} to {machines + first - 1}"
            raise self._error(route_lines[job], f"machine {routes[job, position]} is not one of {allowed}")
        for job, position in np.argwhere(durations > MAX_DURATION):
            raise self._error(time_lines[job], f"the duration {durations[job, position]} is above {MAX_DURATION:,}")
        return Instance.classic(name, routes - first, durations)

    def _uneven(self, name: str, header: Line) -> Instance | None:
        """A line for each job, where jobs differ in length or operations have a choice of machines."""
        if len(header.words) < 2:
            return None
        jobs, machines = self._numbers(Line(header.number, header.words[:2]))
        if not 0 < jobs * machines <= MAX_OPERATIONS:
            return None
        *lines, following = [*self.lines[self.position : self.position + jobs + 1], None][: jobs + 1]
        rows = [line for line in lines if line]
        closed = [row.words[-2:] == ["-1", "-1"] for row in rows]
        if self.path.suffix.lower() == ".fjs" or any(closed):
            flexible = not any(closed)
        elif len(rows) < jobs or (form := self._uneven_form(header, rows, following, machines)) is None:
            return None
        else:
            flexible = form == "flexible"
        if len(rows) < jobs:
            raise self._error(self.lines[-1], f"the file ends after {len(rows)} of {jobs} jobs")
        self.position += jobs
        routings = [self._routing(row, flexible) for row in rows]
        used = [machine for routing in routings for options in routing for machine, _ in options]
        first = int(used.count(machines) > used.count(0) or (flexible and 0 not in used))
        for row, routing in zip(rows, routings, strict=True):
            for options in routing:
                for index, (machine, duration) in enumerate(options):
                    if not first <= machine < machines + first:
                        raise self._error(row, f"machine {machine} is not one of {first} to {machines + first - 1}")
                    if duration > MAX_DURATION:
                        raise self._error(row, f"the duration {duration} is above {MAX_DURATION:,}")
                    options[index] = machine - first, duration
                if len(dict(options)) < len(options):
                    raise self._error(row, "an operation lists the same machine twice")
        lengths = [len(routing) for routing in routings]
        notes = (
            ()
            if flexible or all(closed)
            else (f"Its jobs were read as having {min(lengths)} to {max(lengths)} operations.",)
        )
        return Instance.of(self.path, name, routings, np.arange(machines) + first * flexible, notes=notes)

    def _uneven_form(self, header: Line, rows: list[Line], following: Line | None, machines: int) -> str | None:
        """Tells `flexible` lines from `pairs` by their content; None if they are neither, or all of full length."""
        plain_header, as_pairs = len(header.words) == 2, all(len(row.words) % 2 == 0 for row in rows)
        odd_ones = [row for row in rows if len(row.words) != 2 * machines]
        if plain_header and not odd_ones:
            return None
        as_options = sum(_split_options(row.words) is not None for row in rows)
        if not (plain_header and as_pairs):
            return "flexible" if 2 * as_options > len(rows) else None
        if following and following.is_data:
            return None
        if as_options == len(rows) and any(max(self._numbers(row)[::2]) > machines for row in rows):
            return "flexible"  # as pairs, they would name machines that do not exist
        if len(odd_ones) == 1 and len(rows) > 2:  # more likely cut short than meant
            cause = (
                f"this job alone does not have {machines} operations. If that is meant, end every job's line with -1 -1"
            )
            raise self._error(odd_ones[0], cause)
        return "pairs"

    def _routing(self, row: Line, flexible: bool) -> Routing:
        numbers = self._numbers(Line(row.number, row.words[:-2] if row.words[-2:] == ["-1", "-1"] else row.words))
        operations = _split_options(numbers) if flexible else [numbers[at : at + 2] for at in range(0, len(numbers), 2)]
        if not operations or len(operations[-1]) % 2:
            form = "its number of operations and, for each, a count of machines and as many" if flexible else "whole"
            raise self._error(row, f"a job's line should hold {form} pairs of machine and duration")
        return [list(zip(pairs[::2], pairs[1::2], strict=True)) for pairs in operations]

    def _has_two_matrices(self, header: Line) -> bool:
        """Taillard's form without its headings: a row of durations for each job, then a row of machines for each."""
        jobs, machines = self._numbers(Line(header.number, header.words[:2]))
        rows = self.lines[self.position : self.position + 2 * jobs]
        if not jobs or len(rows) < 2 * jobs or any(len(row.words) != machines or not row.is_data for row in rows):
            return False
        orders = (sorted(self._numbers(row)) for row in rows[jobs:])
        return all(order[0] <= 1 and all(b == a + 1 for a, b in pairwise(order)) for order in orders)

    def _matrix(self, jobs: int, width: int, what: str) -> tuple[list[Line], np.ndarray]:
        """A row for each job, and the line on which each starts. A row may run over several lines."""
        starts, rows = [], []
        for job in range(jobs):
            if self.position == len(self.lines):
                raise self._error(self.lines[-1], f"the file ends after {job} of {jobs} jobs")
            start, row = self.lines[self.position], list[int]()
            while self.position < len(self.lines) and len(row) < width:
                row += self._numbers(self.lines[self.position])
                self.position += 1
            if len(row) != width:
                raise self._error(start, f"job {job + 1} should have {width} {what}, but has {len(start.words)}")
            starts.append(start)
            rows.append(row)
        return starts, np.array(rows, np.int64)

    def _numbers(self, line: Line) -> list[int]:
        numbers = []
        for word in line.words:
            if not (match := WHOLE.fullmatch(word)):
                raise self._error(line, f"expected a whole number of 0 or more, not {word[:30]!r}")
            numbers.append(int(match[1]))
        return numbers

    def _peek_word(self) -> str:
        return self.lines[self.position].words[0].lower().rstrip(":") if self.position < len(self.lines) else ""

    def _error(self, line: Line, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line.number}: {cause}.")
