"""Dates as people and programs write them."""

import re
from collections.abc import Sequence

import numpy as np

from ..simulators.spaces import Array

NUMERIC = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b(.*)$"
OFFSET = r"(\d:\d\d(?:\.\d+)?) ?(?:Z|UTC|[-+]\d\d:?\d\d)$"
SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in a spreadsheet's count of days


def parse_times(cells: Array | Sequence[str]) -> tuple[Array, str]:
    """`datetime64[us]`, NaT where a cell is no date; and what is in doubt, if anything."""
    import pandas as pd

    if isinstance(cells, np.ndarray):
        return _from_numbers(cells)
    if re.fullmatch(r"(\d{4}-\d\d-\d\d\n)*", "\n".join([*cells, ""])):  # the usual case, thirty times faster
        return pd.to_datetime(pd.Index(cells, object), format="%Y-%m-%d", errors="coerce").to_numpy(
            "datetime64[us]"
        ), ""
    texts = pd.Series(cells, dtype=object).str.replace(r" (\d\d?)-([AP]M)$", r" \1:00 \2", regex=True, flags=re.I)
    parts, doubt = texts.str.extract(NUMERIC), ""
    if (numeric := parts[0].notna()).any():
        first, second, year, clock = (parts[index][numeric] for index in range(4))
        year = year.where(year.str.len() == 4, np.where(year > "68", "19", "20") + year)
        readings = [
            texts.mask(numeric, year + "-" + a + "-" + b + clock) for a, b in ((second, first), (first, second))
        ]
        possible = [(part.astype(int) <= 12).all() for part in (second, first)]
        if all(possible) and not first.equals(second):
            # Rows come in order of time, and the wrong reading jumps back and forth.
            jumps = [np.abs(np.diff(_from_texts(reading)).astype(float)).sum() for reading in readings]
            turns = [len(set(np.sign(np.diff(_from_texts(reading)).astype(float))) - {0}) for reading in readings]
            possible = [turns[side] < turns[1 - side] and jumps[side] < jumps[1 - side] for side in (0, 1)]
            if not any(possible):
                doubt = (
                    f"{cells[int(numeric.idxmax())]!r} may have its day or its month first. Write dates as 2024-01-31"
                )
        elif not any(possible):
            doubt = "some dates have their day first and others their month. Write them as 2024-01-31"
        texts = readings[not possible[0]]
    return _from_texts(texts), doubt


def _from_texts(texts: Sequence[str]) -> Array:
    import pandas as pd

    cells = pd.Series(texts, dtype=object)
    cells = cells.where(cells.str.contains(r"\d{4}|\d[- ][A-Za-z]{3}[- ]\d\d"), "")  # else the year would be guessed
    local = cells.str.replace(OFFSET, r"\1", regex=True)
    # A daily row at local midnight stands for that date, whatever its offset.
    cells = local if local.str.contains(r"[ T]00:00(?::00)?$").all() else cells
    times = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if (unread := times.isna()).any():
        times = times.dt.as_unit("us").fillna(pd.to_datetime(cells[unread], format="mixed", errors="coerce", utc=True))
    return times.dt.tz_localize(None).to_numpy("datetime64[us]")


def _from_numbers(numbers: Array) -> tuple[Array, str]:
    """20240131, a spreadsheet's count of days, or seconds to nanoseconds since 1970."""
    low, high = numbers.min(), numbers.max()
    if low >= 18_000_101 and high <= 22_001_231:
        return _from_texts([f"{number:.0f}" for number in numbers]), ""
    if low >= 10_000 and high < 100_000:
        seconds = np.round((numbers - SPREADSHEET_EPOCH) * 86_400)
    else:  # units may change within a file
        seconds = numbers / 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], numbers)
    doubt = f"{low:g} is not a date. Write dates as 2024-01-31" if low < 10_000 or 100_000 <= low < 1e8 else ""
    return np.round(seconds.clip(-1e11, 1e11) * 1e6).astype(np.int64).astype("datetime64[us]"), doubt
