"""The run folder on disk: one command at a time, finished jobs kept, earlier results never overwritten."""

import io
import itertools
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from ..errors import InputError
from ..files import write_atomically
from .jobs import Outcome

# All that a run writes, apart from `jobs/` and `earlier/`.
PUBLISHED = (
    "report.html", "summary.csv", "timings.csv", "curves.csv", "series.csv", "tables", "pictures", "policies",
    "resamples.csv", "logs", "tensorboard", "policy.json", "weights.safetensors",
    "estimate.json", "episodes.csv", "study.json",
)  # fmt: skip
DECISIVE = PUBLISHED[-3:]  # where these are the same, so are the results


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._jobs = path, path.resolve() / "jobs"
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. --out takes a folder.")
        if not ((self._jobs / "rlapps").exists() or (path / "study.json").exists()):
            for name in (name for name in PUBLISHED if (path / name).exists()):
                raise InputError(f"{path} is not a run folder, yet it holds {name}. Choose another --out.")

    def __enter__(self) -> Self:
        try:
            self._jobs.mkdir(parents=True, exist_ok=True)
            (self._jobs / "rlapps").touch()
            self._lock = FileLock(self._jobs / "lock")
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another command is using {self.path}. Wait for it, or choose another --out.") from None
        except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from None
        for leftover in [*self._jobs.glob(".*.partial"), *self.path.glob(".*.partial")]:
            leftover.unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def has(self, job: str) -> bool:
        try:
            with zipfile.ZipFile(self._jobs / f"{job}.zip") as archive:
                return archive.testzip() is None
        except FileNotFoundError, zipfile.BadZipFile, zlib.error:
            return False

    def outcome(self, job: str) -> Outcome:
        with zipfile.ZipFile(self._jobs / f"{job}.zip") as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def keep(self, job: str, outcome: Outcome) -> None:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in outcome.items():
                archive.writestr(name, content)
        write_atomically(self._jobs / f"{job}.zip", buffer.getvalue())
        self.checkpoint(job).unlink(missing_ok=True)

    def checkpoint(self, job: str) -> Path:
        return self._jobs / f"{job}.checkpoint"

    def publish(self, files: Mapping[str, bytes]) -> Path | None:
        """Writes the results. Other results that were here are moved aside first; returns where to."""
        earlier = None
        same = all(
            ((self.path / name).read_bytes() if (self.path / name).is_file() else None) == files.get(name)
            for name in DECISIVE
        )
        if not same and (present := [name for name in PUBLISHED if (self.path / name).exists()]):
            places = (self.path / "earlier" / str(number) for number in itertools.count(1))
            # `study.json` moves last, so a move that was cut short goes on into the same place.
            earlier = next(
                place for place in places if not any((place / name).exists() for name in [*present, "study.json"])
            )
            earlier.mkdir(parents=True, exist_ok=True)
            for name in present:
                (self.path / name).replace(earlier / name)
        for name in sorted(files, key=lambda name: name == "study.json"):
            write_atomically(self.path / name, files[name])
        return earlier
