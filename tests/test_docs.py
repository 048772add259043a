"""The manual's examples run, and its quotations and tables match the code."""

import re
import runpy
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, cli, example, python

from rlapps.api import prepare

GUIDE = ROOT / "docs/adding-a-domain.md"
STUDIES = sorted(path for path in ROOT.glob("reports/*.toml") if path.stem != "scoreboard")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_guides_commands_run():
    shutil.copytree(ROOT / "examples", "examples")
    commands = [line for block in blocks(GUIDE, "console") for line in block.splitlines()]
    printed = "".join(cli(*shlex.split(command)[2:]).stdout for command in commands)
    assert "the best rule, precool" in printed
    assert Path("climber/pyproject.toml").exists()


def test_the_guide_quotes_the_examples():
    def lines(text):
        return "\n".join(line.strip() for line in text.splitlines())

    sources = lines(Path(example("callcentre.py")).read_text() + Path(example("cooling.py")).read_text())
    assert all(lines(textwrap.dedent(block)) in sources for block in blocks(GUIDE, "python"))


def test_the_python_example_runs():
    assert "most_work" in python(*blocks(ROOT / "docs/commands.md", "python"))


def test_the_tables_of_learners_and_settings_are_up_to_date():
    for page, text in runpy.run_path(str(ROOT / "docs/refresh.py"))["updated_pages"]().items():
        assert text == page.read_text(), "Run: python docs/refresh.py"


@pytest.mark.parametrize(
    "study",
    [*STUDIES, *(ROOT / f"examples/{name}.toml" for name in ("breakdowns", "demo", "load"))],
    ids=lambda path: path.name,
)
def test_every_shipped_study_is_valid(study):
    assert prepare("compare", study, None, {})[1]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", ROOT / "reports/README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
