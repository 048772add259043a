import gc
import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before torch is imported: tests run side by side
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some hundred commands would compile our source again

from pathlib import Path

import pytest
from hypothesis import settings

from rlapps.studies import executors
from rlapps.studies.worker import GC_THRESHOLD

gc.set_threshold(GC_THRESHOLD)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def shared_workers():
    """Studies in this process hand their idle workers on, as on a cluster. Commands still start their own."""
    spare = []

    class SharingPool(executors.WorkerPool):
        def __init__(self, on_compile, started):
            super().__init__(on_compile, [*spare, *started])
            spare.clear()

        def close(self):
            spare.extend(self._idle)
            self._idle, self._all = [], [worker for worker in self._all if worker not in spare]
            super().close()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(executors, "WorkerPool", SharingPool)
        yield
    for worker in spare:
        worker.stop()


@pytest.fixture
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The outside data files are not in ../shared/data.")
    return folder
