import gc
import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before torch is imported: tests run side by side
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of some hundred commands would compile our source again

from pathlib import Path

import pytest
from hypothesis import settings

from rlapps.studies.worker import GC_THRESHOLD

gc.set_threshold(GC_THRESHOLD)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("The outside data files are not in ../shared/data.")
    return folder
