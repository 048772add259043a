"""Our CSV files. Text that a spreadsheet would run as a formula is written behind an apostrophe."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from .errors import InputError

FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")
TEXT = ("scenario", "policy", "instance")


def to_csv(table: pd.DataFrame) -> bytes:
    def guard(text: str) -> str:
        return f"'{text}" if text.startswith(FORMULA) else text

    return _map_text(table, guard).to_csv(index=False, lineterminator="\n").encode()


def read_csv(path: Path, required: Sequence[str]) -> pd.DataFrame:
    kinds = dict.fromkeys(TEXT, "str") | {"seed": "Int64"}
    try:
        table = pd.read_csv(path, dtype=kinds, keep_default_na=False, na_values=[""])
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None
    table = _map_text(table, lambda text: text.removeprefix("'"))
    for column in (column for column in required if column not in table):
        raise InputError(f"{path} has no column {column!r}. Was it changed? Run the same command again to restore it.")
    return table


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    changed = table.copy(deep=False)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        texts = (text for text in table[column].unique() if isinstance(text, str))
        if replacements := {text: change(text) for text in texts if change(text) != text}:
            changed[column] = table[column].replace(replacements)
    return changed.rename(columns=change)
