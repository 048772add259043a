"""A user's table, from text, Parquet or a DataFrame, with its cells read as text, numbers, flags or times."""

import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..simulators.spaces import Array
from .cells import HEADER_LINES, Cells, Columns, find_header, plain, read_cells, spellings, typed_cells
from .dates import parse_times

MAX_TABLE_MB = 64
DECIMAL_POINT = r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?"
DECIMAL_COMMA = r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?"
BLANKS = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", ".", "-"]
FLAGS = dict.fromkeys(["true", "yes", "y", "t"], 1) | dict.fromkeys(["false", "no", "n", "f"], 0)


class Table:
    """Each way of reading a column names the line of the first cell that does not fit."""

    def __init__(self, path: Path, cells: dict[str, Any], lines: Array, written: dict[str, str]) -> None:
        self.path, self._cells, self._lines = path, cells, lines
        self.written = written  # each column's heading in the file

    def __len__(self) -> int:
        return len(self._lines)

    def __contains__(self, column: str) -> bool:
        return column in self._cells and not self.blank(column).all()

    @property
    def headings(self) -> list[str]:
        """The columns in the header, even if they are empty."""
        return list(self._cells)

    def take(self, rows: Array) -> Table:
        cells = {name: column.take(rows) for name, column in self._cells.items()}
        return Table(self.path, cells, self._lines[rows], self.written)

    def release(self) -> None:
        """Hands the cells' memory back, which Arrow would otherwise keep."""
        import pyarrow as pa

        self._cells = {}
        pa.default_memory_pool().release_unused()

    def as_written(self) -> Table:
        """The same, under the file's own headings."""
        names: dict[str, str] = {}
        for index, (name, heading) in enumerate(self.written.items()):
            names[f"{heading} ({index + 1})" if heading in names else heading] = name
        cells = {heading: self._cells[name] for heading, name in names.items()}
        return Table(self.path, cells, self._lines, {heading: heading for heading in names})

    def continued(self, rows: Array, sources: dict[str, str]) -> Table:
        """Each of these columns, followed by those rows of its source."""
        import pyarrow as pa

        def joined(own: Any, more: Any) -> Any:
            kind = own.type if own.type == more.type else "string" if "string" in (own.type, more.type) else "float64"
            return pa.chunked_array([*own.cast(kind).chunks, *more.cast(kind).chunks])

        cells = {name: joined(self._cells[name], self._cells[source].take(rows)) for name, source in sources.items()}
        return Table(self.path, cells, np.concatenate([self._lines, self._lines[rows]]), self.written)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self._lines[row]}: {cause}.")

    def refuse(self, faulty: Any, column: str, cause: str) -> None:
        for row in np.flatnonzero(faulty)[:1]:
            cell, name = self._cells[column][row].as_py(), self.written[column] or column
            raise self.error(
                row, f"{name} is empty" if cell in ("", None) else f"{name} {cause}, not {str(cell)[:40]!r}"
            )

    def blank(self, column: str) -> Array:
        """Which cells are empty, or say that their value is missing."""
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = self._cells[column]
        return (
            pc.is_in(cells, pa.array(BLANKS)) if self._is_text(column) else cells.is_null(nan_is_null=True)
        ).to_numpy()

    def text(self, column: str, optional: bool = False) -> Any:
        """As a pandas Series."""
        import pandas as pd

        cells = pd.Series(pd.array(self._cells[column].cast("string").fill_null(""), pd.StringDtype("pyarrow")))
        if not optional:
            self.refuse(cells == "", column, "")
        return cells

    def labels(self, column: str, optional: bool = False, any_case: bool = False) -> tuple[Array, list[str]]:
        """Each cell's index among the distinct texts, and those texts in order of appearance.

        Texts that differ only in how Unicode encodes them are one. Ids keep their letter case; names need `any_case`.
        """
        coded = self._cells[column].dictionary_encode(null_encoding="encode").combine_chunks()
        names, codes = coded.dictionary.cast("string").fill_null("").to_pylist(), coded.indices.to_numpy()
        if any_case or not all(map(str.isascii, names)):
            keys = [unicodedata.normalize("NFKC", name.casefold() if any_case else name) for name in names]
            places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
            spelt = dict(zip(reversed(keys), reversed(names), strict=True))
            codes, names = np.array([places[key] for key in keys], codes.dtype)[codes], [spelt[key] for key in places]
        if "" in names and not optional:
            self.refuse(codes == names.index(""), column, "")
        return codes, names

    def holds_numbers(self, column: str) -> bool:
        """Most of its filled cells look like numbers; `numbers` then names any that is not."""
        if not self._is_text(column):
            return True
        sample = self.take(np.flatnonzero(~self.blank(column))[:200]).text(column)
        return bool(len(sample)) and _ungrouped(sample).str.fullmatch(f"{DECIMAL_POINT}|{DECIMAL_COMMA}").mean() > 0.5

    def numbers(self, column: str, default: float | None = None, low: float = 0, kind: str = "a number") -> Array:
        """With a `default`, the column may be missing or have empty cells."""
        if default is not None and column not in self._cells:
            return np.full(len(self), default, float)
        values = self._parse(column)
        if (faulty := ~np.isfinite(values)).any():
            blank = self.blank(column) & (default is not None)
            self.refuse(faulty & ~blank, column, f"must be {kind}")
            self.refuse(values < low, column, f"must be at least {low:g}")
            return np.where(blank, default or 0.0, values)
        self.refuse(values < low, column, f"must be at least {low:g}")
        return values

    def flags(self, column: str) -> Array:
        """1, true or yes against 0, false, no or nothing."""
        if self.holds_numbers(column):
            values = self.numbers(column, 0, kind="0 or 1")
        else:
            values = self.text(column, optional=True).str.lower().map(FLAGS | {"": 0}).to_numpy(float, na_value=np.nan)
        self.refuse((values != 0) & (values != 1), column, "must be true or false, or 1 or 0")
        return values == 1

    def times(self, column: str, clock: str | None = None) -> Array:
        """As `datetime64[us]`. `clock` is a column with the time of day."""
        if clock and self.text(clock, optional=True).str.contains(":").any():
            import pandas as pd

            codes, texts = self.labels(clock)
            hours = pd.to_datetime([f"1970-01-01 {text}" for text in texts], format="mixed", errors="coerce")
            self.refuse(hours.isna()[codes], clock, "must be a time of day")
            return self.times(column) + (hours.to_numpy("datetime64[us]") - np.datetime64(0, "us"))[codes]
        if self.holds_numbers(column) and np.isfinite(numbers := self._parse(column)).all():
            values, doubt = parse_times(numbers)
        else:
            codes, texts = self.labels(column)
            values, doubt = parse_times(texts)
            values = values[codes]
        if doubt:
            raise InputError(f"{self.path}: in the column {self.written[column]!r}, {doubt}.")
        self.refuse(np.isnat(values), column, "must be a date like the others")
        return values

    def moments(self, column: str) -> Array:
        """Numbers that put the rows in order, from numbers or from dates."""
        return self.numbers(column, low=-np.inf) if self.holds_numbers(column) else self.times(column).astype(np.int64)

    def _is_text(self, column: str) -> bool:
        return self._cells[column].type == "string"

    def _parse(self, column: str) -> Array:
        """NaN where a cell is no number."""
        import pandas as pd
        import pyarrow as pa
        import pyarrow.compute as pc

        cells = self._cells[column]
        if not self._is_text(column):
            return np.array(cells.cast("float64", safe=False).to_numpy())
        if not (self._has_commas and pc.any(pc.match_substring_regex(cells, r"\.\d{3}$")).as_py()):
            try:
                return np.array(pc.if_else(pc.is_in(cells, pa.array(BLANKS)), None, cells).cast("float64").to_numpy())
            except pa.ArrowInvalid:
                pass  # a mark or a currency sign, which take much longer to read
        return pd.to_numeric(self._with_decimal_points(column), errors="coerce").to_numpy(float, na_value=np.nan)

    @cached_property
    def _has_commas(self) -> bool:
        import pyarrow.compute as pc

        texts = (cells for name, cells in self._cells.items() if self._is_text(name))
        return any(pc.any(pc.match_substring(cells, ",")).as_py() for cells in texts)

    @cached_property
    def _marks(self) -> set[str]:
        return {_decimal_mark(_ungrouped(self.text(name, True))) for name in self._cells if self._is_text(name)} - {""}

    def _with_decimal_points(self, column: str) -> Any:
        """A comma is the decimal mark or sets thousands apart. The column must show which, or else the table."""
        cells = _ungrouped(self.text(column, True).mask(self.blank(column), ""))
        mark = _decimal_mark(cells) or (min(self._marks) if len(self._marks) == 1 else "")
        if mark == ",":
            self.refuse(
                ~cells.str.fullmatch(DECIMAL_COMMA), column, "must be a number with a decimal comma, like the others"
            )
            return cells.str.replace(".", "").str.replace(",", ".")
        grouped = cells.str.contains(",") & cells.str.fullmatch(DECIMAL_POINT)
        for row in np.flatnonzero(grouped & (not mark))[:1]:
            cause = "may have a decimal comma or a thousands mark. Write it with a decimal point, or with no mark"
            raise self.error(row, f"the {self.written[column]} {cells.iloc[row]!r} {cause}")
        return cells.mask(grouped, cells.str.replace(",", ""))


def _ungrouped(cells: Any) -> Any:
    """Without currency signs, an accountant's brackets, and the spaces or apostrophes between thousands."""
    bare = cells.str.replace("\u2212", "-").str.replace("^[$€£¥] ?|[ \u00a0]?[$€£¥]$", "", regex=True)
    bare = bare.str.replace(r"^\([$€£¥]?(\d[^()]*)\)$", r"-\1", regex=True)
    gap = "['\u2019 \u00a0\u202f]"
    return bare.mask(
        bare.str.fullmatch(rf"[-+]?\d{{1,3}}({gap}\d{{3}})+([.,]\d*)?"), bare.str.replace(gap, "", regex=True)
    )


def _decimal_mark(cells: Any) -> str:
    """The one that some cell must be using, if any."""
    commas, points = cells.str.fullmatch(DECIMAL_COMMA), cells.str.fullmatch(DECIMAL_POINT)
    return "," if (commas & ~points).any() else "." if (points & ~commas).any() else ""


def is_table(text: str, columns: Columns) -> bool:
    return find_header(text.split("\n", HEADER_LINES)[:HEADER_LINES], columns) is not None


def read_table(
    source: Any,
    columns: Columns,
    required: Sequence[str],
    others: bool = False,
    limit_mb: int = MAX_TABLE_MB,
    layouts: Sequence[Sequence[str]] = (),
) -> Table:
    """`source` is a path or a DataFrame. `layouts` are the headings of files that come without any.

    Other columns are ignored; with `others` they keep their headings, and a known column may come twice.
    """
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        found = read_cells(path, columns, 1 if others else 2, limit_mb, layouts)
    else:
        import pyarrow as pa

        mixed = dict.fromkeys(source.select_dtypes("object", "string"), "string")
        path, found = Path("The DataFrame"), typed_cells(pa.Table.from_pandas(source.astype(mixed).rename(columns=str)))
    if not found:
        raise InputError(f"{path} has no header row that names the columns {', '.join(required or list(columns)[:3])}.")
    named = _name_columns(path, found, spellings(columns), others)
    for name in (name for name in required if name not in named):
        raise InputError(f"{path}, line {found.header_line}: the header has no column {name!r}.")
    if not len(found.lines):
        raise InputError(f"{path} has no rows below its header.")
    cells = {name: found.columns[index] for name, index in named.items()}
    return Table(path, cells, found.lines, {name: found.headings[index] for name, index in named.items()})


def _name_columns(path: Path, found: Cells, known: dict[str, str], others: bool) -> dict[str, int]:
    named: dict[str, int] = {}
    for index, heading in enumerate(found.headings):
        name = known.get(plain(heading), heading if others else None)
        if name in named and not others:
            raise InputError(f"{path}, line {found.header_line}: the header has more than one column for {name!r}.")
        if name is not None:
            named[f"{name} ({index + 1})" if name in named else name] = index
    return named
