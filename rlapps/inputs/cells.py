"""Finds the cells in a table as a spreadsheet saves it: any usual separator, a title above the header, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..files import read_text, refuse_large
from ..simulators.spaces import Array

HEADER_LINES = 50  # the header must be among the first of these
MAX_COLUMNS = 10_000
SEPARATORS = (",", ";", "\t", "|", "::", " ")
Columns = Mapping[str, Sequence[str]]  # each column's name, with the other headings that it may have


class Header(NamedTuple):
    lines: int  # that come before the first row
    separator: str
    headings: list[str]


class Cells(NamedTuple):
    headings: list[str]
    columns: list[Any]  # Arrow arrays; those of a text file hold text
    lines: Array
    header_line: int


def plain(heading: str) -> str:
    """`Duration (min)`, `duration` and `DURATION ` are one heading."""
    return re.sub(r"[\W_]+", "", re.sub(r"[(\[].*", "", heading)).lower()


def spellings(columns: Columns) -> dict[str, str]:
    return {plain(heading): name for name, others in columns.items() for heading in (name, *others)}


def _split(line: str, separator: str) -> list[str]:
    if separator in (" ", "::"):
        return line.split(separator.strip() or None)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def find_header(lines: Sequence[str], columns: Columns, least: int = 2) -> Header | None:
    """The line that names the most known columns."""
    names, best, most = spellings(columns), None, least - 1
    for number, line in enumerate(lines):
        for separator in SEPARATORS if len(line) < 100_000 and not line.startswith("#") else ():
            cells = _split(line, separator)
            found = [names.get(plain(cell)) for cell in cells]
            known = len(set(found) - {None})
            # Prose has spaces too, and a title is one cell.
            if known > most and sum(map(bool, cells)) > 1 and (separator != " " or all(found)):
                best, most = Header(number + 1, separator, cells), known
    return best


def _no_header(lines: Sequence[str], layouts: Sequence[Sequence[str]]) -> Header | None:
    """Some well-known files have none. They are known by their width, and by a last cell that is a number."""
    first = next((line for line in lines if line.strip()), "")
    for separator in SEPARATORS:
        cells = _split(first, separator)
        for layout in layouts:
            if len(cells) == len(layout) and re.fullmatch(r"[\d.]+", cells[-1]):
                return Header(0, separator, list(layout))
    return None


def read_cells(
    path: Path, columns: Columns, least: int, limit_mb: int, layouts: Sequence[Sequence[str]]
) -> Cells | None:
    """None if it has no header."""
    import pyarrow as pa  # slow to import, and most runs read no table

    refuse_large(path, limit_mb)
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            from pyarrow import parquet

            return typed_cells(parquet.read_table(path))
        with io.TextIOWrapper(pa.input_stream(str(path)), "utf-8-sig") as file:  # which also unpacks .gz
            lines = [line.rstrip("\n") for line in islice(file, HEADER_LINES)]
        header = find_header(lines, columns, least) or _no_header(lines, layouts)
        return _text_cells(path, header, lines[header.lines :], limit_mb) if header else None
    except (OSError, UnicodeDecodeError, csv.Error, pa.ArrowException) as error:
        if path.suffix.lower() not in (".parquet", ".pq"):
            read_text(path, limit_mb)  # which names the usual causes, and the line
        raise InputError(f"{path} cannot be read as a table: {str(error).strip().rstrip('.')[:200]}.") from None


def typed_cells(table: Any) -> Cells:
    """From an Arrow table. Numbers stay as they are; the rest becomes text."""
    import pyarrow as pa

    def column(values: Any) -> Any:
        numeric = pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        return values if numeric else values.cast(pa.string()).fill_null("")

    kept = [index for index, name in enumerate(table.column_names) if not name.startswith("__index_level")]
    names = [table.column_names[index] for index in kept]
    return Cells(names, [column(table.column(index)) for index in kept], np.arange(len(table)) + 2, 1)


def _text_cells(path: Path, header: Header, first_rows: Sequence[str], limit_mb: int) -> Cells:
    import pyarrow as pa
    import pyarrow.compute as pc
    from pyarrow import csv as arrow_csv

    source: Any = path
    separator, named = header.separator, len(header.headings)
    widths = Counter(len(_split(line, separator)) for line in first_rows if line.strip())
    width = max(named, *(count for count, _ in widths.most_common(1)), 0)
    if width > MAX_COLUMNS:
        raise InputError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns.")
    if separator in (" ", "::"):  # Arrow splits at one character
        text = re.sub(r"(?m)^[ \t]+|[ \t]+$", "", read_text(path, limit_mb))
        source, separator = io.BytesIO(re.sub(r"[ \t]+" if separator == " " else "::", "\t", text).encode()), "\t"
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = _split(row.text, separator)
        return "skip"

    names = [str(index) for index in range(width)]
    columns = (
        arrow_csv.read_csv(
            source,
            arrow_csv.ReadOptions(use_threads=False, skip_rows=header.lines, column_names=names, block_size=2**22),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
        if first_rows
        else [pa.chunked_array([], pa.string())] * width
    )
    lines = np.arange(len(columns[0]) + len(ragged)) + header.lines + 1
    late = np.array(list(ragged), np.int64) - header.lines - 1
    order = np.argsort(np.concatenate([np.delete(np.arange(len(lines)), late), late])) if ragged else None
    filled, repeated = np.zeros(len(lines), np.bool_), np.full(len(lines), header.lines > 0)
    overlong = [number for number, cells in ragged.items() if any(cells[named:])]
    for index in range(width):
        column = columns[index]
        if ragged:
            more = pa.array(["".join(cells[index : index + 1]) for cells in ragged.values()], pa.string())
            column = pa.chunked_array([*column.chunks, more]).take(order)
        columns[index] = column = pc.utf8_trim(column, ' \t\u00a0"')
        filled |= (present := pc.not_equal(column, "").to_numpy())
        if index >= named:
            overlong += lines[present][:1].tolist()
        elif repeated.any():  # a header that comes again, as where files were joined, holds no data
            repeated &= pc.equal(pc.utf8_ltrim(column, "\ufeff"), header.headings[index]).to_numpy()
    kept = filled & ~repeated
    if kept.sum() > 1 and columns[0][last := int(kept.nonzero()[0][-1])].as_py().lower().rstrip(":") in (
        "total",
        "sum",
    ):
        kept[last] = False
    if overlong:
        advice = f"Put quotes around a cell with {header.separator!r} in it"
        raise InputError(f"{path}, line {min(overlong)}: the row has more cells than the header's {named}. {advice}.")
    for index in range(named) if not kept.all() else ():
        columns[index] = columns[index].filter(kept)
    return Cells(header.headings, columns[:named], lines[kept], header.lines)
