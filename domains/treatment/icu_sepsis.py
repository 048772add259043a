"""ICU-Sepsis (Choudhary, Gupta and Thomas, 2024): a finite model that was fitted to the MIMIC-III records."""

import zipfile
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlapps import Array, Episodes, Fields, FiniteModel, InputError, by_chance, refuse_large, setting

from .finite import FinitePatients, FiniteSettings

DEATH, SURVIVAL = 713, 714  # every state before these is a living patient's
ACTIONS, HORIZON = 25, 500


class Records(NamedTuple):
    model: FiniteModel
    clinicians: Array
    sofa: Array
    neighbours: Array  # the two states whose centres are nearest


class IcuSettings(FiniteSettings):
    file: Path | None = setting(None, "The model's .npz file, dense or sparse, in place of the package's")

    @cached_property
    def records(self) -> Records:
        if not (self.file or (package := find_spec("icu_sepsis"))):
            raise InputError("treatment/icu-sepsis needs the extra data: pip install 'rlapps[data]'.")
        path = self.file or Path((package and package.origin) or "").parent / "envs/assets/dynamics.npz"
        refuse_large(path, limit_mb=512)
        try:
            return _load(path, path.stat().st_mtime_ns)
        except (OSError, KeyError, ValueError, IndexError, TypeError, zipfile.BadZipFile) as error:
            cause = (
                getattr(error, "strerror", None) or str(error).partition(". ")[0]
            )  # NumPy goes on to advise unpickling
            raise InputError(f"{path} is not ICU-Sepsis's .npz file: {cause}.") from None


@lru_cache(maxsize=1)
def _load(path: Path, changed: int) -> Records:
    with np.load(path, allow_pickle=False) as data:
        if "tx_mat" in data:
            dense = data["tx_mat"][:DEATH]
            states, actions, following = dense.nonzero()
            chances = dense[states, actions, following]
        else:
            states, actions, following, chances = (data[name] for name in ("s", "a", "s_next", "p"))
        start, clinicians, sofa, centres = (
            data[name][:DEATH] for name in ("d_0", "expert_policy", "sofa_scores", "state_cluster_centers")
        )
    pairs = states.astype(np.int64) * ACTIONS + actions
    order = np.argsort(pairs, kind="stable")[: np.count_nonzero(states < DEATH)]
    offsets, following = (
        np.searchsorted(pairs[order], np.arange(DEATH * ACTIONS + 1)),
        following[order].astype(np.int32),
    )
    outcomes = (np.where(following < DEATH, following, FiniteModel.END), chances[order], 1.0 * (following == SURVIVAL))
    distances = np.square(centres).sum(1) - 2 * centres @ centres.T
    return Records(
        FiniteModel(ACTIONS, offsets, *outcomes, start, HORIZON), clinicians, sofa, distances.argsort(1)[:, 1:3].copy()
    )


class IcuSepsis(FinitePatients):
    traces = ("step (4 hours)", "SOFA score", "fluid level", "vasopressor level")
    burden = np.add(*np.divmod(np.arange(ACTIONS), 5)) / 8
    action_names = [f"fluid {action // 5}, vasopressor {action % 5}" for action in range(ACTIONS)]

    def __init__(self, settings: IcuSettings, size: int, episodes: Episodes) -> None:
        self.records = settings.records
        super().__init__(settings, size, self.records.model, {"state": DEATH}, ["state"], (), self.records.neighbours)

    def trace(self, rows: Array, actions: Array) -> list[Array]:
        return [self.records.sofa[self.truth.states[rows]], *np.divmod(actions, 5)]

    def measure_rows(self, rows: Array) -> dict[str, Array]:
        return {"died": self.status["total"][rows] == 0, "dose": self.tallies[rows, 0] / self.status["steps"][rows]}


@by_chance
def clinicians(seen: Fields) -> Array:
    """What the clinicians in the records did in this state."""
    return seen.settings.records.clinicians[seen.state[:, 0].astype(int)]
