"""Rewrites the manual's tables from the code, and with --pictures its pictures: python docs/refresh.py"""

import inspect
import io
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from PIL import Image

import rlapps
from rlapps import Learner
from rlapps.cli.listing import setting_rows
from rlapps.plugins import installed, scenario_files
from rlapps.policies.choice import load_learner
from rlapps.scenario import load_scenario

DOCS = Path(__file__).parent
PICTURED = {
    "channels/uneven": "scarcity", "driving/roundabout": "ttc", "elevator/down-peak": "pretrained",
    "jobshop/taillard": "pretrained", "recommendation/bidding": "pacing", "routing/geant2": "pretrained",
    "textbook/four-rooms": "shortest-path", "trading/portfolio": "momentum", "treatment/diabetes": "basal-bolus",
}  # fmt: skip


def line(cells):
    return f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |\n"


def learner_row(name):
    learner = load_learner(name)
    observations = "any" if len(learner.observations) == len(Learner.observations) else ", ".join(learner.observations)
    masks = learner.masks and "discrete" in learner.actions
    flags = ["yes" if flag else "" for flag in (masks, learner.elapsed_time)]
    summary = inspect.getdoc(learner).partition("\n")[0]
    return line([f"`{name}`", learner.needs, ", ".join(learner.actions), observations, *flags, summary])


def learner_rows():
    modules = {name: point.module.split(".") for name, point in installed("agents").items()}
    ours = sorted((module[1], name) for name, module in modules.items() if module[0] == "rlapps_agents")
    return [learner_row(name) for _, name in ours]


def settings_rows(domain):
    """Each setting once, with the scenarios that have it."""
    names, users = [name for name in scenario_files() if name.startswith(f"{domain}/")], defaultdict(list)
    for name in names:
        for row in setting_rows(load_scenario(name).domain.settings, {}):
            users[row].append(name.partition("/")[2])
    everybody = [name.partition("/")[2] for name in names]
    for (name, *cells), own in users.items():
        others = [one for one in everybody if one not in own]
        scope = "all" if not others else f"not {', '.join(others)}" if len(others) < len(own) else ", ".join(own)
        yield line([f"`{name}`", scope, *cells])


def with_rows(page, first_heading, rows):
    table = rf"(\| {first_heading} \|.*\n\|---.*\n)(\|.*\n)*"
    return re.sub(table, lambda match: match[1] + "".join(rows), page.read_text())


def updated_pages():
    pages = {page: with_rows(page, "Setting", settings_rows(page.stem)) for page in DOCS.glob("domains/*.md")}
    return pages | {DOCS / "agents.md": with_rows(DOCS / "agents.md", "Learner", learner_rows())}


def picture(name, policy):
    """The report's picture of the first test episode; or, where a domain has none, a frame of its film."""
    with tempfile.TemporaryDirectory() as folder:
        for png in rlapps.evaluate(name, policy, episodes=1, out=folder).pictures.values():
            return Image.open(io.BytesIO(png))
        with Image.open(rlapps.watch(name, policy, Path(folder, "film.gif"), start=3, frames=2)) as film:
            return film.copy()


if __name__ == "__main__":
    for page, text in updated_pages().items():
        page.write_text(text)
    for name, policy in PICTURED.items() if "--pictures" in sys.argv else ():
        small = picture(name, policy).convert("RGB").quantize(128, dither=Image.Dither.NONE)
        small.save(DOCS / "pictures" / f"{name.partition('/')[0]}.png", optimize=True)
