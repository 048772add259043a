"""`pairs`: a page of side-by-side replays, on which a person says which they prefer."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..csv_files import to_csv
from ..errors import InputError
from ..evaluation import finish
from ..files import write_atomically
from ..logs.log import Log
from ..logs.preferences import COLUMNS, Replay, script_text, worlds
from ..logs.recording import Recorder
from ..policies.choice import Choice, choose
from ..policies.policy import Policy
from ..reports.document import render
from ..scenario import Scenario, load_scenario
from ..simulators.randomness import Episodes
from .watching import animation, film_of

MOST_PAIRS, LONGEST = 1000, 2000


def pairs(
    scenario: str | Path, policies: Any = None, count: int = 20, out: str | Path = "pairs", frames: int = 16,
    settings: dict[str, Any] | None = None,
) -> Path:  # fmt: skip
    """Writes `pairs.html` and an empty `preferences.csv` to `out`. By default, the best rule plays, and explores."""
    world, folder = load_scenario(scenario, settings), Path(out).expanduser()
    if not (1 <= count <= MOST_PAIRS and 2 <= frames <= 200):
        raise InputError(f"A page has 1 to {MOST_PAIRS:,} pairs, of 2 to 200 frames.")
    if (folder / "preferences.csv").exists():
        raise InputError(f"{folder / 'preferences.csv'} may hold answers already. Choose another --out.")
    typed = [policies] if isinstance(policies, str) or callable(policies) else list(policies or ())
    typed = typed or [f"{world.spec.reference or world.default_rules[-1]}[mix={share}]" for share in (0.1, 0.4, 0.8)]
    players = [choose(one, world, Path.cwd()) for one in typed]
    rng, rows, films = np.random.default_rng(0), [], []
    for pair in range(count):
        episode = worlds(np.array([pair]))
        logs = [
            _play(world, players[index], episode, side) for side, index in enumerate(rng.integers(len(players), size=2))
        ]
        times, sides = (
            np.linspace(0, max(log.elapsed.sum() for log in logs), frames),
            zip(logs, COLUMNS[2:], strict=True),
        )
        gif = animation(
            [film_of(world, Replay([log.actions]), episode, times, side, scored=False) for log, side in sides]
        )
        films.append(base64.b64encode(gif).decode())
        rows.append((pair, "", *(script_text(log.actions) for log in logs)))
    write_atomically(folder / "preferences.csv", to_csv(pd.DataFrame(rows, columns=COLUMNS)))
    page = render("pairs.html", scenario=world.name, films=films, rows=rows, columns=COLUMNS)
    write_atomically(folder / "pairs.html", page.encode())
    return folder / "pairs.html"


def _play(scenario: Scenario, choice: Choice, episode: Episodes, side: int) -> Log:
    if choice.kind == "learner" or not isinstance(policy := choice.policy(scenario), Policy):
        raise InputError(f"{choice.label} cannot play step by step as it is. Name a rule or a saved policy.")
    batch, recorder = scenario.batch(1, episode), Recorder()
    policy.attach(scenario, batch, episode)
    finish(batch, policy, episode, policy_keys=episode.keys + np.uint64(side), recorder=recorder)
    if (log := recorder.log()).actions.size > LONGEST:
        raise InputError(f"An episode has over {LONGEST:,} actions, too many for a spreadsheet's cell. Shorten it.")
    return log
