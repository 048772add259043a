"""A report as a list of blocks, which is written as HTML, Markdown or LaTeX. In each, users' text stays text."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..files import file_name, write_atomically

if TYPE_CHECKING:
    from .charts import Chart

FORMS = {".html": "html", ".htm": "html", ".md": "md", ".tex": "tex"}
LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "-": "-{}", "*": "{*}", "\n": " "}
LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {",": r",\allowbreak{}", "/": r"/\allowbreak{}"}


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Text:
    text: str
    role: str = ""  # or "verdict", or "aside"


@dataclass(frozen=True)
class Cautions:
    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    lines: Sequence[str]


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Sequence[int] = ()  # these columns are set to the right
    notes: Mapping[str, str] = field(default_factory=dict)  # small print after a row's first cell

    @property
    def widths(self) -> list[float]:
        """Each column's share of a printed page."""
        longest = [
            min(max(max(map(len, heading.split()), default=0), *map(len, cells)), 32) + 3
            for heading, *cells in zip(self.headings, *self.rows, strict=True)
        ]
        return [length / sum(longest) for length in longest]


@dataclass(frozen=True)
class Figure:
    chart: Chart
    caption: str


Block = Heading | Text | Cautions | Code | Table | Figure


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]

    def html(self) -> str:
        return render("report.html", title=self.title, blocks=self.blocks)

    def in_notebook(self) -> str:
        """Without the page's styles, which would spread to the whole notebook."""
        return render("blocks.html", blocks=self.blocks)

    def write(self, path: Path) -> None:
        """Markdown and LaTeX get their figures as PDF, in a folder beside them; Markdown shows PNG copies."""
        if (form := form_of(path)) == "html":
            write_atomically(path, self.html().encode())
            return
        folder = f"{file_name(path.stem)}-figures"
        figures = (block for block in self.blocks if isinstance(block, Figure))
        files = {figure: f"{folder}/figure-{number}" for number, figure in enumerate(figures, 1)}
        for figure, name in files.items():
            for kind in ("pdf", "png") if form == "md" else ("pdf",):
                write_atomically(path.parent / f"{name}.{kind}", figure.chart(kind))
        write_atomically(path, render(f"report.{form}", blocks=self.blocks, files=files).encode())


def form_of(path: Path) -> str:
    if path.suffix.lower() not in FORMS or path.is_dir():
        raise InputError(f"A report is an .html, .md or .tex file, not {path}.")
    return FORMS[path.suffix.lower()]


def render(template: str, **values: Any) -> str:
    import jinja2  # slow to import

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rlapps.reports"), autoescape=template.endswith("html"), trim_blocks=True,
        lstrip_blocks=True,
    )  # fmt: skip
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "png": lambda chart: "data:image/png;base64," + base64.b64encode(chart("png")).decode(),
        "md": lambda text: re.sub(r"[\\`*\[\]<>|#$~&]|\b_|_\b|^[-+](?= )", r"\\\g<0>", " ".join(text.split())),
        "tex": lambda text: text.translate(str.maketrans(LATEX)),
    }
    return environment.get_template(f"{template}.jinja").render(values)
