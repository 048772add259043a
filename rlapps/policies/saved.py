"""A saved policy is a folder with `policy.json` and `weights.safetensors`. Loading it runs no code from the folder."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from .. import plugins
from ..errors import InputError
from ..files import read_text
from ..settings import validate
from ..simulators.graph_spaces import GraphSpaces
from ..simulators.gym_spaces import GymSpaces
from ..simulators.spaces import Array, Observation, Spaces
from .learner import Learner

FORMAT = 1
DESCRIPTION, WEIGHTS = "policy.json", "weights.safetensors"
ATTACHED = "domain/"  # starts the names of the arrays that a domain saves with its policies


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    # safetensors silently scrambles arrays that are not C-contiguous.
    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def pack_policy(
    name: str, learner: Learner, spaces: Spaces, arrays: Mapping[str, Array], **notes: Any
) -> dict[str, bytes]:
    """The files of a saved policy, by name."""
    description = {
        "format": FORMAT,
        "learner": name,
        "settings": learner.settings.model_dump(mode="json"),
        "spaces": json.loads(spaces.model_dump_json()),
        **notes,
    }
    return {DESCRIPTION: json.dumps(description, indent=2).encode(), WEIGHTS: pack_arrays(arrays)}


class SavedPolicy:
    """A trained policy that needs no simulator."""

    def __init__(self, files: Mapping[str, bytes], origin: str) -> None:
        try:
            description = json.loads(files[DESCRIPTION])
            if description["format"] > FORMAT:
                raise InputError(f"{origin} was saved by a newer rlapps (format {description['format']}). Upgrade.")
            learner = plugins.load("agents", description["learner"])
            kind = (
                GymSpaces
                if "observes" in (spaces := description["spaces"])
                else GraphSpaces
                if "links" in spaces
                else Spaces
            )
            self.spaces = kind.model_validate(spaces)
            self.policy = learner(validate(learner.Settings, description["settings"], origin)).policy(self.spaces)
            arrays = safetensors.numpy.load(files[WEIGHTS])
            attached = [name for name in arrays if name.startswith(ATTACHED)]
            self.attachments = {name.removeprefix(ATTACHED): arrays.pop(name) for name in attached}
            self.policy.load(arrays)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, RuntimeError, safetensors.SafetensorError) as error:
            raise InputError(f"The saved policy {origin} is damaged: {type(error).__name__}: {error}") from None
        self.reset()

    def reset(self, seed: int = 0) -> None:
        """Call this between episodes if the policy has a memory. `seed` sets its own chance, if it uses any."""
        self.policy.begin(np.array([seed], np.uint64))
        self._action: Array | None = None

    def observe(self, reward: Any) -> None:
        """Tells a bandit what the last action earned."""
        if self._action is None or not np.isfinite(reward).all():
            raise InputError("observe takes one finite reward after each predict.")
        self.policy.observe(np.zeros(1, np.int64), self._action, np.array([reward], float))
        self._action = None

    def value(self, observation: Any, action_mask: Any = None) -> float:
        """What a tabular, linear or dynamic-programming policy takes this state to be worth."""
        if (values := self.policy.values(self._read(observation, action_mask))) is None:
            raise InputError("This policy has learned no values.")
        return float(values[0])

    def predict(self, observation: Any, action_mask: Any = None) -> Any:
        """The greedy legal action for one raw observation. Give `action_mask` if the env keeps it elsewhere."""
        action = self._action = self.policy.act(self._read(observation, action_mask), np.zeros(1, np.int64))
        return self.spaces.action_to_gymnasium(action[0])

    def _read(self, observation: Any, action_mask: Any) -> Observation:
        seen = self.spaces.from_gymnasium(observation)
        if action_mask is not None:
            seen.mask[0] = action_mask
        elif self.spaces.masked and not (isinstance(observation, dict) and "action_mask" in observation):
            raise InputError("This policy was trained with masks: call predict(observation, action_mask).")
        if not (np.isfinite(seen.context).all() and np.isfinite(seen.candidates[seen.mask]).all()):
            raise InputError("The observation has a value that is not finite.")
        if self.spaces.levels and not ((seen.context >= 0) & (seen.context < self.spaces.levels)).all():
            raise InputError(f"The observation {observation} is outside the space that this policy was trained on.")
        if self.spaces.choices and seen.mask.sum() < max(self.spaces.picks, 1):
            raise InputError("The observation's action_mask leaves too few actions legal.")
        return seen


def read_policy_files(folder: Path) -> dict[str, bytes]:
    if not (folder / DESCRIPTION).is_file():
        inner = sorted(folder.glob(f"policies/*/*/*/{DESCRIPTION}"))
        hint = f" It holds saved policies, such as {inner[0].parent}." if inner else ""
        raise InputError(f"{folder} is not a saved policy: it has no {DESCRIPTION}.{hint}")
    try:
        return {DESCRIPTION: read_text(folder / DESCRIPTION, 16).encode(), WEIGHTS: (folder / WEIGHTS).read_bytes()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None


def load_policy(folder: str | Path) -> SavedPolicy:
    """Loads what `rlapps train --out folder` saved, or any policy folder of a run."""
    return SavedPolicy(read_policy_files(Path(folder).expanduser()), str(folder))
