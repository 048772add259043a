"""Which of two episodes a person prefers, as a CSV file that holds all that is needed to replay them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError, JobError
from ..evaluation import play
from ..inputs.tables import read_table
from ..policies.policy import Policy
from ..scenario import Scenario
from ..simulators.batch import Batch
from ..simulators.randomness import Episodes
from ..simulators.spaces import Array, Observation
from .log import Log
from .recording import Recorder

FIRST_WORLD = 2**41  # training episodes that no training reaches
COLUMNS = ("pair", "preferred", "left", "right")
ANSWERS = {"left": 1.0, "l": 1.0, "right": 0.0, "r": 0.0, "equal": 0.5, "tie": 0.5, "same": 0.5}


class Preferences(NamedTuple):
    log: Log  # episodes 2n and 2n + 1 are a pair
    first_wins: Array  # 1, 0, or 0.5 for a tie


class Replay(Policy):
    """Plays given actions, episode after episode."""

    def __init__(self, scripts: list[Array]) -> None:
        self._scripts, self._first, self._size = scripts, 0, 0

    def attach(self, scenario: Scenario, batch: Batch, episodes: Episodes) -> None:
        self._first, self._size = (self._first + self._size) % len(self._scripts), batch.size

    def begin(self, keys: Array) -> None:
        self._steps = [iter(script) for script in self._scripts[self._first :][: len(keys)]]

    def act(self, observation: Observation, rows: Array) -> Array:
        try:
            return np.array([next(self._steps[row]) for row in rows])
        except StopIteration:
            raise JobError("an episode outlasts its actions") from None


def worlds(pairs: Array) -> Episodes:
    return Episodes.of("train", FIRST_WORLD + pairs)


def script_text(actions: Array) -> str:
    return "actions " + " ".join(map(str, actions.ravel()))  # the word keeps a spreadsheet from reading a number


def read_preferences(path: Path, scenario: Scenario) -> Preferences:
    table = read_table(path, dict.fromkeys(COLUMNS, ()), COLUMNS)
    answers = table.text("preferred", optional=True).str.lower()
    table.refuse(~answers.isin([*ANSWERS, ""]), "preferred", "must be left, right, equal or empty")
    if not len(answered := np.flatnonzero(answers != "")):
        raise InputError(f"{path} has no answer in the column 'preferred' yet.")
    table, blank = table.take(answered), scenario.spaces.blank_actions(1)
    texts = [text for pair in zip(table.text("left"), table.text("right"), strict=True) for text in pair]
    try:
        scripts = [np.array(text.split()[1:], blank.dtype).reshape(-1, *blank.shape[1:]) for text in texts]
        episodes = worlds(table.numbers("pair").astype(np.int64).repeat(2))
        play(scenario, Replay(scripts), episodes, recorder=(recorder := Recorder()))
        if (log := recorder.log()).lengths.tolist() != list(map(len, scripts)):
            raise JobError("an episode ends before its actions do")
    except (JobError, ValueError) as error:
        raise InputError(f"{path} does not replay on {scenario.name} ({error}). Were the settings the same?") from None
    return Preferences(log, answers.iloc[answered].map(ANSWERS).to_numpy(float))
