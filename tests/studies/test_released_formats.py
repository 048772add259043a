"""Run folders and saved policies that earlier releases wrote still open."""

import pytest
from harness import ROOT, played

import rlapps

FORMAT_1 = ROOT / "tests/released/format-1"


def test_a_run_folder_gives_its_report_and_its_policy_the_same_schedules():
    results = rlapps.load_results(FORMAT_1 / "jobshop")
    assert "reinforce[hidden=4]" in results.report("report.html").read_text()
    (folder,) = FORMAT_1.glob("jobshop/policies/*/*/seed-0")
    recorded = results.episodes.dropna(subset="seed").makespan
    assert played("jobshop/taillard", str(folder), 2).rows["makespan"].tolist() == recorded.tolist()


def test_a_policy_runs_on_a_domain_that_has_gained_columns():
    rows = played("channels/7x7", str(FORMAT_1 / "channels"), 2, minutes=2, warm_up=1).rows
    assert rows["blocking"].mean() == pytest.approx(0.0589, abs=0.0001)
