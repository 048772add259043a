"""Reads a user's table as a spreadsheet saves it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .errors import InputError
from .files import read_text
from .simulators.spaces import Array

MAX_TABLE_MB = 64
HEADER_LINES = 50  # the header must be among the first of these
SEPARATORS = (",", ";", "\t", "|", " ")
DECIMAL_POINT = r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"
DECIMAL_COMMA = r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?"
Columns = Mapping[str, Sequence[str]]  # each column's name, with the other headings that it may have


class Table:
    """The known columns as text. Each way of reading one names the line of the first cell that does not fit."""

    def __init__(self, path: Path, cells: Any, lines: Array) -> None:
        self.path, self._cells, self._lines = path, cells, lines

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, column: str) -> bool:
        return column in self._cells and bool((self._cells[column] != "").any())

    @property
    def headings(self) -> list[str]:
        """The known columns in the header, even if they are empty."""
        return list(self._cells)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self._lines[row]}: {cause}.")

    def refuse(self, faulty: Any, column: str, cause: str) -> None:
        for row in np.flatnonzero(faulty)[:1]:
            cell = self._cells[column].iloc[row]
            raise self.error(row, f"{column} {cause}, not {cell[:40]!r}" if cell else f"{column} is empty")

    def text(self, column: str) -> Any:
        """As a pandas Series."""
        self.refuse(self._cells[column] == "", column, "")
        return self._cells[column]

    def numbers(self, column: str, default: float | None = None, low: float = 0, kind: str = "a number") -> Array:
        """With a `default`, the column may be missing or have empty cells."""
        import pandas as pd

        if default is not None and column not in self:
            return np.full(len(self), default, float)
        cells = self._cells[column]
        values = np.array(pd.to_numeric(self._with_decimal_points(column), errors="coerce"), float)
        blank = (cells == "").to_numpy() & (default is not None)
        self.refuse(~(np.isfinite(values) | blank), column, f"must be {kind}")
        self.refuse(values < low, column, f"must be at least {low:g}")
        values[blank] = default
        return values

    def _with_decimal_points(self, column: str) -> Any:
        """A comma is the decimal mark or sets thousands apart. The column must show which, or else the table."""
        cells = self._cells[column]
        if not re.search(r"[^-+.\d\n]|\.\d{3}$", "\n".join(cells), re.ASCII | re.MULTILINE):
            return cells
        cells = _ungrouped(cells)
        marks = (_decimal_mark(_ungrouped(self._cells[name])) for name in self._cells if name != column)
        mark = _decimal_mark(cells) or ("" if len(others := set(marks) - {""}) != 1 else others.pop())
        if mark == ",":
            self.refuse(
                ~cells.str.fullmatch(DECIMAL_COMMA), column, "must be a number with a decimal comma, like the others"
            )
            return cells.str.replace(".", "").str.replace(",", ".")
        grouped = cells.str.contains(",") & cells.str.fullmatch(DECIMAL_POINT)
        for row in np.flatnonzero(grouped & (not mark))[:1]:
            cause = "may have a decimal comma or a thousands mark. Write it with a decimal point, or with no mark"
            raise self.error(row, f"the {column} {cells.iloc[row]!r} {cause}")
        return cells.mask(grouped, cells.str.replace(",", ""))


def _ungrouped(cells: Any) -> Any:
    return cells.str.normalize("NFKC").str.replace("(?<=\\d)['\u2019 ](?=\\d{3}(?!\\d))", "", regex=True)


def _decimal_mark(cells: Any) -> str:
    """The one that some cell must be using, if any."""
    commas, points = cells.str.fullmatch(DECIMAL_COMMA), cells.str.fullmatch(DECIMAL_POINT)
    return "," if (commas & ~points).any() else "." if (points & ~commas).any() else ""


def _plain(heading: str) -> str:
    """`Duration (min)`, `duration` and `DURATION ` are one heading."""
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[].*", "", heading)).lower()


def _find_header(lines: Sequence[str], columns: Columns) -> tuple[int, str, list[str]] | None:
    """The line that names the most known columns (two at least), its separator, and each cell's name or ''."""
    names = {_plain(heading): name for name, others in columns.items() for heading in (name, *others)}
    best, most = None, 1
    for number, line in enumerate(lines):
        for separator in SEPARATORS if len(line) < 100_000 and not line.startswith("#") else ():
            cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])
            found = [names.get(_plain(cell), "") for cell in cells]
            if len(set(found) - {""}) > most and (separator != " " or all(found)):  # prose has spaces too
                best, most = (number, separator, found), len(set(found) - {""})
    return best


def is_table(text: str, columns: Columns) -> bool:
    return _find_header(text.split("\n", HEADER_LINES)[:HEADER_LINES], columns) is not None


def read_table(path: Path, columns: Columns, required: Sequence[str]) -> Table:
    """Other columns are ignored."""
    import pandas as pd  # slow to import, and most runs read no table

    *first, rest = [*read_text(path, MAX_TABLE_MB).split("\n", HEADER_LINES), ""][: HEADER_LINES + 1]
    if not (header := _find_header(first, columns)):
        raise InputError(f"{path} has no header row that names the columns {', '.join(required)}.")
    top, separator, names = header
    for name in columns:
        if names.count(name) > 1 or (name in required and name not in names):
            fault = "more than one column for" if name in names else "no column"
            raise InputError(f"{path}, line {top + 1}: the header has {fault} {name!r}.")
    body = "\n".join([*first[top + 1 :], rest])
    # Spare columns catch rows that are longer than the header: their cells may have slipped.
    width = (
        max(len(names), *(line.count(separator) + 1 for line in body.split("\n")))
        if separator != " "
        else len(names) + 1
    )
    if width > 10_000:
        raise InputError(f"{path} has more than the limit of 10,000 columns.")
    try:
        cells = pd.read_csv(
            io.StringIO(body or "\n"), sep=r"\s+" if separator == " " else separator, names=range(width), dtype=str,
            na_filter=False, skip_blank_lines=False, skipinitialspace=True, index_col=False,
        ).apply(lambda column: column.str.strip())  # fmt: skip
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a table: {str(error).strip()}.") from None
    known = {index: name for index, name in enumerate(names) if name}
    # A header that comes again, as where files were joined, holds no data.
    headings = first[top].split() if separator == " " else next(csv.reader([first[top]], delimiter=separator))
    repeated = (cells[list(known)] == [headings[index].strip() for index in known]).all(axis=1)
    cells = cells[(cells != "").any(axis=1) & ~repeated]
    if len(cells) > 1 and cells.iat[-1, 0].lower().rstrip(":") in ("total", "sum"):
        cells = cells.iloc[:-1]
    table = Table(path, cells[list(known)].rename(columns=known), cells.index.to_numpy() + top + 2)
    if not len(table):
        raise InputError(f"{path} has no rows below its header.")
    for row in np.flatnonzero((cells.iloc[:, len(names) :] != "").any(axis=1))[:1]:
        raise table.error(
            row,
            f"the row has more cells than the header's {len(names)}. Put quotes around a cell with {separator!r} in it",
        )
    return table
