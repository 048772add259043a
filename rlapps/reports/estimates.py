"""The results of `estimate`, as a table, in words and as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..csv_files import to_csv
from ..domain import RETURN
from . import wording
from .document import Block, Cautions, Code, Document, Figure, Heading, Table, Text

LOGGED = "as logged"
NOTICE = "These estimates are research results, not medical or financial advice."
METHOD = (
    "Brackets hold 95% intervals over episodes. The direct and fitted-q intervals cover chance, but not a model that "
    "is wrong. Verdicts are adjusted by Holm's method over the policies."
)
COLUMNS = [
    "policy", "estimator", "recommended", "mean", "low", "high", "reference", "difference", "difference_low",
    "difference_high", "verdict", "p_value", "can_tell", "effective_sample_size", "unsupported_mass",
    "weighted_episodes", "largest_weight", "propensities",
]  # fmt: skip


@dataclass(repr=False)
class Estimates:
    _summary: pd.DataFrame
    notes: list[str]
    learned: Mapping[str, tuple[Path, Sequence[str]]]  # each learner's saved policy, and that policy in words
    record: dict[str, Any]
    folder: Path
    notice: str

    def summary(self) -> pd.DataFrame:
        """A row for each policy and estimator. The `recommended` ones give the verdicts."""
        return self._summary[COLUMNS].copy()

    @property
    def cautions(self) -> list[str]:
        return [*self.notes, self.notice or NOTICE]

    @property
    def logged(self) -> Any:
        return next(self._summary.itertuples())

    def by_policy(self) -> dict[str, list[Any]]:
        groups = self._summary.iloc[1:].groupby("policy", sort=False)
        return {str(label): list(rows.itertuples()) for label, rows in groups}

    def cells(self, row: Any) -> list[str]:
        """The value, and its difference from the log's own."""
        like = max(abs(self.logged.mean), self.logged.high - self.logged.low)
        figures = ((row.mean, row.low, row.high), (row.difference, row.difference_low, row.difference_high))
        return [
            f"{values[0]:.2g}"
            if abs(values[0]) > 1e9 * like
            else wording.with_interval(*values, RETURN, like, bool(signed))
            for signed, values in enumerate(figures)
        ]

    def support(self, row: Any) -> str:
        return (
            f"effective sample size {row.effective_sample_size:,.1f} of {self.record['episodes']:,} episodes; "
            f"unsupported mass {row.unsupported_mass:.1%}; {row.weighted_episodes:,.0f} episodes have any weight, "
            f"the largest {row.largest_weight:,.4g}; {row.propensities} propensities"
        )

    def verdicts(self) -> list[str]:
        return [self._sentence(row) for row in self._summary[self._summary.recommended].itertuples()]

    def _sentence(self, row: Any) -> str:
        from ..logs.estimation import LEAST_SAMPLE_SIZE, MOST_UNSUPPORTED

        if row.verdict == "undecided":
            reasons = [
                f"its effective sample size is {row.effective_sample_size:,.1f}, below {LEAST_SAMPLE_SIZE}"
            ] * bool(row.effective_sample_size < LEAST_SAMPLE_SIZE) + [
                f"{row.unsupported_mass:.1%} of what it does has no support in the log, above {MOST_UNSUPPORTED:.0%}"
            ] * bool(row.unsupported_mass > MOST_UNSUPPORTED)
            advice = "Log more episodes with such choices, or try a policy that is closer to the logged one."
            return f"Undecided: this log cannot tell what {row.policy} is worth, as {' and '.join(reasons)}. {advice}"
        value, lead = self.cells(row)
        claim = {"better": "better than", "worse": "worse than", "equivalent": "equivalent within your margin to"}
        relation = claim.get(row.verdict, "not clearly different from")
        theirs = f"the logged policy's {self.cells(self.logged)[0].split()[0]}"
        return f"{row.policy} is worth {value}. That is {relation} {theirs}: a difference of {lead}."

    def report(self, path: str | Path) -> Path:
        """Writes the report as HTML, Markdown or LaTeX, by the file's ending."""
        self._document().write(path := Path(path).expanduser())
        return path

    def files(self) -> dict[str, bytes]:
        return {"summary.csv": to_csv(self.summary()), "report.html": self._document().html().encode()}

    def table(self, rows: list[Any]) -> Table:
        cells = [[row.estimator, *self.cells(row), row.verdict * row.recommended] for row in rows]
        return Table(["Estimator", "Value", "Difference from the logged policy", "Verdict"], cells, [1, 2])

    def _document(self) -> Document:
        from .figures import estimate_plot  # matplotlib is slow to import

        record = self.record
        size = f"The log has {record['rows']:,} decisions in {record['episodes']:,} episodes."
        blocks: list[Block] = [Heading(f"Estimates from {record['log']}", 1)]
        blocks += [*(Text(sentence, "verdict") for sentence in self.verdicts()), Cautions(self.cautions)]
        blocks += [Text(f"{size} Their mean return is {self.cells(self.logged)[0]}.")]
        for label, rows in self.by_policy().items():
            blocks += [Heading(label, 1), self.table(rows), Text(f"Support: {self.support(rows[0])}.", "aside")]
            blocks += [Figure(estimate_plot(rows, self.logged), "Each estimator's value, with its 95% interval.")]
            if label in self.learned:
                folder, words = self.learned[label]
                blocks += [
                    Heading("What it learned"),
                    *[Code(words)] * bool(words),
                    Text(f"Saved in {folder}", "aside"),
                ]
        versions = ", ".join(f"{name} {version}" for name, version in record["versions"].items())
        method = f"{METHOD} Options: {record['options'] or 'the defaults'}."
        blocks += [Heading("Method", 1), Text(method, "aside"), Text(f"{versions}.", "aside")]
        return Document(str(record["log"]), blocks)

    def _repr_html_(self) -> str:
        return self._document().in_notebook()

    def __repr__(self) -> str:
        return "\n".join(self.verdicts())
