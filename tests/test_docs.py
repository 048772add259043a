"""The manual's examples run, and its quotations and tables match the code."""

import re
import runpy
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, cli, example, played, python, write

from rlapps.api import prepare

GUIDE = ROOT / "docs/adding-a-domain.md"
STUDIES = sorted(path for path in ROOT.glob("reports/*.toml") if path.stem != "scoreboard")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("adding-a-domain", "the best rule, precool"),
        ("adding-a-learner", "Wrote ./climber"),
        ("commands", "most_work"),
        ("logs", "Stage 2: give 1 if"),
        ("methods", "agent_2"),
        ("reports", "Report: shops.tex"),
        ("domains/recommendation", "['item-"),
    ],
)
def test_the_examples_run(page, expected):
    shutil.copytree(ROOT / "examples", "examples")
    page = ROOT / f"docs/{page}.md"
    commands = [line for block in blocks(page, "console") for line in block.splitlines()]
    printed = [cli(*shlex.split(command)[2:]).stdout for command in commands]
    printed += [python(block) for block in blocks(page, "python") if block.startswith("import")]
    assert expected in "".join(printed)


def test_the_reward_machine_in_the_manual_is_a_scenario():
    scenario = write("errand.toml", *blocks(ROOT / "docs/methods.md", "toml"))
    assert played(scenario, "shortest-plan", 1).rows["return"][0] == 1


def test_the_guide_quotes_the_examples():
    def lines(text):
        return "\n".join(line.strip() for line in text.splitlines())

    sources = lines(Path(example("callcentre.py")).read_text() + Path(example("cooling.py")).read_text())
    assert all(lines(textwrap.dedent(block)) in sources for block in blocks(GUIDE, "python"))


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
    for page in [*ROOT.glob("*.md"), *ROOT.glob("reports/*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], (page, anchor)
