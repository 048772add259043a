"""The results of a run, as DataFrames: fresh from a study, or read back from run folders."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from .csv_files import read_csv, to_csv
from .errors import InputError, unknown
from .files import read_text
from .record import FORMAT, RunRecord
from .reports import wording
from .reports.document import Document
from .reports.summary import summarise

KEYS = ["scenario", "policy", "seed"]
EPISODES = [*KEYS, "episode", "return", "steps", "illegal_actions"]
TIMINGS = [*KEYS, "stage", "steps", "cpu_seconds", "wall_seconds"]
CURVES = [*KEYS, "steps", "score", "cpu_seconds"]
SERIES = [*KEYS, "name", "axis", "x", "value"]
TABLES = {"episodes": EPISODES, "timings": TIMINGS, "curves": CURVES, "series": SERIES, "resamples": KEYS}


@dataclass(repr=False)
class Results:
    record: RunRecord
    episodes: pd.DataFrame
    timings: pd.DataFrame
    curves: pd.DataFrame
    series: pd.DataFrame
    resamples: pd.DataFrame  # of histories
    pictures: dict[str, bytes]
    folder: Path
    _summary: pd.DataFrame | None = field(default=None, init=False)

    def summary(self) -> pd.DataFrame:
        """A row for each scenario, policy and metric."""
        if self._summary is None:
            self._summary = summarise(self.record, self.episodes, self.resamples)
        return self._summary.copy()

    @property
    def failures(self) -> list[str]:
        return [text for scenario in self.record.scenarios for policy in scenario.policies for text in policy.failures]

    def table(self, name: str) -> pd.DataFrame:
        """One of the domain's own tables, such as the job shop's `schedule`."""
        paths = {path.stem: path for path in self.folder.glob("tables/*.csv")}
        if name not in paths:
            raise unknown("table", name, paths)
        return read_csv(paths[name], KEYS)

    def report(self, path: str | Path) -> Path:
        """Writes the report as HTML, Markdown or LaTeX, by the file's ending."""
        self._document().write(path := Path(path).expanduser())
        return path

    def files(self) -> dict[str, bytes]:
        """The run folder's main files, by name."""
        tables = {name: getattr(self, name) for name in TABLES} | {"summary": self.summary()}
        files = {f"{name}.csv": to_csv(table) for name, table in tables.items() if len(table) or name != "resamples"}
        texts = {"report.html": self._document().html(), "study.json": self.record.model_dump_json(indent=2)}
        return files | {name: text.encode() for name, text in texts.items()}

    def _document(self, brief: bool = False) -> Document:
        from .reports.page import document  # matplotlib is slow to import

        return document(self, brief)

    def _repr_html_(self) -> str:
        return self._document(brief=True).in_notebook()

    def __repr__(self) -> str:
        summary = self.summary()
        return "\n".join(f"{one.label}: {wording.verdicts(one, summary)[0]}" for one in self.record.scenarios)


def read_run(folder: Path) -> Results:
    path = folder / "study.json"
    if not path.is_file():
        hint = " The run has not finished: give its command again to continue." * (folder / "jobs").is_dir()
        raise InputError(f"{folder} is not a finished run: it has no study.json.{hint}")
    try:
        written = json.loads(read_text(path, limit_mb=256))
        if written["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer rlapps (format {written['format']}). Upgrade.")
        record = RunRecord.model_validate(written)
    except (json.JSONDecodeError, ValidationError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {str(error).splitlines()[0]}.") from None
    resampled = any(scenario.resampled for scenario in record.scenarios)
    episodes, timings, curves, series, resamples = (
        read_csv(folder / f"{name}.csv", keys) if name != "resamples" or resampled else pd.DataFrame(columns=keys)
        for name, keys in TABLES.items()
    )
    _check_rows(record, episodes, folder / "episodes.csv")
    # Only what lies in `pictures/` is read, whatever the record names.
    pictures = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("pictures/*/*.png")}
    return Results(record, episodes, timings, curves, series, resamples, pictures, folder)


def _check_rows(record: RunRecord, episodes: pd.DataFrame, path: Path) -> None:
    counts = episodes.groupby(["scenario", "policy"]).size()
    for scenario in record.scenarios:
        for policy in scenario.policies:
            expected = scenario.episodes * (max(policy.seeds, 1) - len(policy.failures))
            if (found := counts.get((scenario.label, policy.label), 0)) != expected:
                raise InputError(f"{path} has {found} rows for {policy.label} on {scenario.label}, not {expected}.")
            for name in [*EPISODES[3:], *(metric.name for metric in scenario.metrics)] if expected else ():
                if name not in episodes or not np.issubdtype(episodes[name].to_numpy().dtype, np.number):
                    raise InputError(f"{path} must have numbers in the column {name!r}.")
