"""Reads a maze from text: a line for each row, a character for each cell."""

import re
from pathlib import Path

import numpy as np

from rlapps import Array, InputError, read_text

OPEN, WALL, START, TREASURE, CLIFF = range(5)
SYMBOLS = {".": OPEN, " ": OPEN, "#": WALL, "S": START, "T": TREASURE, "G": TREASURE, "C": CLIFF}
MAX_CELLS = 4_000_000
# Sutton and Barto's (2018) figure 8.2 and example 6.6.
LAYOUTS = {
    "dyna": ".......#T\n..#....#.\nS.#....#.\n..#......\n.....#...\n.........",
    "cliff": "............\n............\n............\nSCCCCCCCCCCT",
    "four-rooms": "\n".join(  # Sutton, Precup and Singh (1999)
        [
            "S....#.....",
            ".....#.....",
            "...........",
            ".....#.....",
            ".....#.....",
            "#.####.....",
            ".....###.##",
            ".....#.....",
            ".....#..T..",
            "...........",
            ".....#.....",
        ]
    ),
}


def read_map(path: Path) -> Array:
    return parse_map(read_text(path, limit_mb=32), str(path))


def parse_map(text: str, origin: str) -> Array:
    """Cells may also be set apart by commas, semicolons, tabs or single spaces. Lines of words above it are a title."""
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(" \t,;")]
    while lines and re.search(r"[^\W\d]{3}", lines[0][1]) and re.search(r"[^\WSTGC]", lines[0][1].upper()):
        del lines[0]
    if not lines:
        raise InputError(f"{origin}, line 1: no map found. Draw one with S (start), T (treasure), # (wall) and dots.")
    rows = _cells([line.upper() for _, line in lines])
    width = max(map(len, rows))
    if len(rows) * width > MAX_CELLS:
        raise InputError(f"{origin} has more than the limit of {MAX_CELLS:,} cells.")
    for (number, _), row in zip(lines, rows, strict=True):
        for symbol in sorted(set(row) - set(SYMBOLS)):
            raise InputError(
                f"{origin}, line {number}: {symbol!r} is none of S, T, # (wall), C (cliff), dot and space."
            )
        if len(row) != width and not any(" " in other for other in rows):  # editors trim spaces, but not dots
            raise InputError(f"{origin}, line {number}: this row has {len(row)} cells, and another has {width}.")
    codes = "".join(row.ljust(width) for row in rows).translate({ord(symbol): code for symbol, code in SYMBOLS.items()})
    grid = np.frombuffer(codes.encode(), np.uint8).reshape(len(rows), width)
    for kind, name in ((START, "start (S)"), (TREASURE, "treasure (T)")):
        if kind not in grid:
            raise InputError(f"{origin}, lines {lines[0][0]} to {lines[-1][0]}: the map has no {name}.")
    return grid


def _cells(lines: list[str]) -> list[str]:
    if any("." in line for line in lines) and not any(re.search(r"\S +\S", line) for line in lines):
        lines = [line.strip() if "\t" not in line.strip() else line for line in lines]  # here spaces are only margins
    if any(re.search(r"[,;\t]", line) for line in lines):
        return ["".join(cell.strip(' "') or "." for cell in re.split(r"[,;\t]", line)) for line in lines]
    if any("." in line for line in lines) and all(re.fullmatch(r" *\S( \S)* *", line) for line in lines):
        return [line.replace(" ", "") for line in lines]
    return [line.rstrip() for line in lines]
