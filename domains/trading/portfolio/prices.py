"""Reads prices as vendors and spreadsheets save them: wide or long, in one file or in a folder."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlapps import Array, InputError, Table, plain, read_table

# In order of preference.
DATES = ("date", "datetime", "data", "datum", "opentime", "timestamp", "time", "day", "")
CLOSES = ("adjclose", "adjustedclose", "close", "closelast", "zamkniecie", "pxlast", "last", "price")
ASSETS = ("tic", "ticker", "symbol", "asset", "name")
BINANCE = ("open_time", "open", "high", "low", "close", "volume", "close_time", *(f"other_{n}" for n in range(5)))
MAX_FILE_MB, MOST_ASSETS, MOST_CELLS = 1024, 5000, 20_000_000
JUMP = 30  # a price that changes by this factor in one bar has probably changed its unit
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")


class Prices(NamedTuple):
    times: Array
    assets: list[str]
    closes: Array  # (times, assets); NaN where there is no price
    notes: list[str]


class Quotes(NamedTuple):
    """One asset's."""

    name: str
    times: Array
    closes: Array


def read_prices(path: Path) -> Prices:
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != ".")
    if not files:
        raise InputError(f"{path} holds no price file ({', '.join(SUFFIXES)}).")
    return _read(tuple((file, file.stat().st_mtime_ns if file.exists() else 0) for file in files))


@lru_cache(maxsize=1)
def _read(files: tuple[tuple[Path, int], ...]) -> Prices:
    notes: list[str] = []
    quotes = [own for path, _ in files for own in _read_file(path, notes)]
    times, assets = (
        np.unique(np.concatenate([own.times for own in quotes])),
        list(dict.fromkeys(q.name for q in quotes)),
    )
    if len(assets) > MOST_ASSETS or len(assets) * len(times) > MOST_CELLS:
        raise InputError(f"The prices pass the limit of {MOST_ASSETS:,} assets, or of {MOST_CELLS:,} dates x assets.")
    if len(times) < 2:
        raise InputError(f"{files[0][0]} has prices for one date only.")
    closes, places = np.full((len(assets), len(times)), np.nan), {name: index for index, name in enumerate(assets)}
    for name, own_times, own_closes in quotes:
        row, at = closes[places[name]], np.searchsorted(times, own_times)
        before, row[at] = row[at], own_closes
        for clash in np.flatnonzero((row[at] != own_closes) | (np.abs(before - own_closes) > 0))[:1]:
            raise InputError(f"{name} has two different prices for {label(own_times[[clash]])[0]}.")
    jumps = []
    for name, row in zip(assets, closes, strict=True):
        (known,) = np.isfinite(row).nonzero()
        jumps += [(name, known[at + 1]) for at in np.flatnonzero(np.abs(np.diff(np.log(row[known]))) > np.log(JUMP))]
    if jumps:
        where = ", ".join(f"{name} on {label(times[[at]])[0]}" for name, at in jumps[:5])
        notes.append(
            f"Prices jump more than {JUMP}-fold in one bar ({where}). If the unit changed, the results are wrong."
        )
    if gaps := int(np.isnan(closes).sum()):
        notes.append(
            f"{gaps:,} prices are missing. The last one stands until the next, and no later price is ever used."
        )
    return Prices(times, assets, np.ascontiguousarray(closes.T), list(dict.fromkeys(notes)))


def label(times: Array) -> Array:
    daily = (times == times.astype("datetime64[D]")).all()
    return np.char.replace(np.datetime_as_string(times, "D" if daily else "s"), "T", " ")


def _first(table: Table, names: tuple[str, ...]) -> list[str]:
    """The columns that have the first of these names that is there."""
    headings = [plain(heading) for heading in table.headings]
    name = next((name for name in names if name in headings), None)
    return [heading for heading, own in zip(table.headings, headings, strict=True) if own == name]


def _read_file(path: Path, notes: list[str]) -> list[Quotes]:
    known = dict.fromkeys([*DATES, *CLOSES, *ASSETS, "open", "high", "low", "volume"], ())
    table = read_table(path, known, (), others=True, limit_mb=MAX_FILE_MB, layouts=[BINANCE]).as_written()
    table, tickers = _under_header(table)
    dates, closes = table.headings[:1] if tickers else _first(table, DATES), _first(table, CLOSES)
    if not dates:
        raise InputError(f"{path} has no column 'date'.")
    closes = [column for column in closes if column != dates[0]]
    clock = _first(table, ("time",)) if plain(dates[0]) == "date" else []
    times = table.times(dates[0], *clock[:1])
    if not closes:
        assets = [name for name in table.headings if name not in (dates[0], *clock) and plain(name) and name in table]
        if not assets or {"open", "high"} <= set(map(plain, assets)):
            raise InputError(f"{path} has no column 'close', and is not a table with a column for each asset either.")
        return [_quotes(table, name, name, times) for name in assets]
    if plain(closes[0]).startswith("adj"):
        notes.append("The adjusted closes are used.")
    elif len(closes) == 1 and all(limits := [_first(table, (name,)) for name in ("low", "high")]):
        close, low, high = (table.numbers(column, np.nan) for column in (closes[0], limits[0][0], limits[1][0]))
        if ((close < 0.999 * low) | (close > 1.001 * high)).any():
            notes.append("Some closes lie outside their bar's low and high, as where only the close is adjusted.")
    if not (named := _first(table, ASSETS)) or tickers:
        usual = [path.stem] if len(closes) == 1 else [f"{path.stem} {index + 1}" for index in range(len(closes))]
        return [
            _quotes(table, column, tickers.get(column, own), times) for column, own in zip(closes, usual, strict=True)
        ]
    codes, names = table.labels(named[0], any_case=True)
    values = _prices(table, closes[0])
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    parts = np.split(rows, np.searchsorted(codes[rows], range(1, len(names))))
    return [Quotes(name, times[own], values[own]) for name, own in zip(names, parts, strict=True)]


def _under_header(table: Table) -> tuple[Table, dict[str, str]]:
    """yfinance writes two more lines under the header: each column's ticker, and the word Date."""
    top = table.take(np.arange(min(2, len(table))))
    words = [plain(word) for word in top.text(table.headings[0], optional=True)]
    if (
        words[0] not in ("ticker", "")
        or top.take(np.arange(1)).holds_numbers(table.headings[-1])
        or not _first(table, CLOSES)
    ):
        return table, {}
    tickers = {column: top.text(column, optional=True)[0] for column in table.headings[1:]}
    return table.take(np.arange(1 + (words[-1] in DATES), len(table))), tickers


def _prices(table: Table, column: str) -> Array:
    values = table.numbers(column, np.nan, kind="a price")
    table.refuse(values == 0, column, "must be above 0, or empty where there is no price")
    return values


def _quotes(table: Table, column: str, name: str, times: Array) -> Quotes:
    known = np.isfinite(values := _prices(table, column))
    return Quotes(name, times[known], values[known])


def periods_a_year(times: Array) -> float:
    """252 for the days of an exchange, 365 where weekends trade, and likewise for other bars."""
    days = times.astype("datetime64[D]")
    distinct, counts = np.unique(days, return_counts=True)
    gap = float(np.median(np.diff(distinct).astype(int))) if len(distinct) > 1 else 1.0
    if gap > 4:
        return max(round(365.25 / gap), 1)
    return float(np.median(counts)) * (252 if np.is_busday(distinct).mean() > 0.85 else 365)
