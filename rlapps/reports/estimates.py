"""The results of `estimate`, as a table, in words and as a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..domain import RETURN
from ..files import write_atomically
from ..tables import to_csv
from . import wording

LOGGED = "as logged"
NOTICE = "These estimates are research results, not medical or financial advice."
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
        write_atomically(path := Path(path).expanduser(), self.files()["report.html"])
        return path

    def files(self) -> dict[str, bytes]:
        from .figures import estimate_plot  # matplotlib is slow to import
        from .page import template

        plots = {label: estimate_plot(rows, self.logged) for label, rows in self.by_policy().items()}
        page = template("estimates").render(results=self, plots=plots)
        return {"summary.csv": to_csv(self.summary()), "report.html": page.encode()}

    def __repr__(self) -> str:
        return "\n".join(self.verdicts())
