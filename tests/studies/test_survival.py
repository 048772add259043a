"""Kills, crashes, hangs, edits, rivals and full disks."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from harness import RLAPPS, cli, toy, write

import rlapps

STUDY = ["textbook/maze", "--set", "slip=0.3", "-p", "random", "-p", "sarsa", "-p", "dyna-q", "--steps", "500000"]
MODEL = """
import rlapps, helper
class Model(rlapps.SimPyModel):
    horizon = 3
    def start(self):
        self.env.process(self.run())
    def run(self):
        while True:
            self.add_reward(helper.PAY * float(open("pay.txt").read()) * (yield self.decide([True, True], x=0)))
            yield self.env.timeout(1)
def always(seen):
    return 1
"""


def start(*words, **options):
    return subprocess.Popen([RLAPPS, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def finished(folder):
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).glob("jobs/*.zip")}


def test_a_study_killed_at_twenty_random_moments_ends_like_an_unbroken_one():
    started = time.monotonic()
    cli("compare", *STUDY, "--out", "unbroken")
    rng, length, kept = random.Random(0), time.monotonic() - started, {}
    for number in range(20):
        process = start("compare", *STUDY, "--out", "broken")
        time.sleep(rng.uniform(0.02, 0.1 + 0.015 * number) * length)
        process.send_signal([signal.SIGKILL, signal.SIGTERM, signal.SIGINT][number % 3])
        process.communicate()
        assert kept.items() <= finished("broken").items()  # no finished job was done again
        kept = finished("broken")
    cli("compare", *STUDY, "--out", "broken")
    assert Path("broken/episodes.csv").read_bytes() == Path("unbroken/episodes.csv").read_bytes()


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_study_holds_its_folder_until_it_ends_and_leaves_no_worker(sent, code):
    write("rules.py", "import time\ndef slow(seen): open('running', 'w'); time.sleep(600)")
    process = start("evaluate", toy("pick"), "-p", "rules.py:slow", "--out", "run")
    wait_until(Path("running").exists)
    with pytest.raises(rlapps.InputError, match="Another command is using run"):
        rlapps.evaluate(toy("pick"), out="run")
    workers = psutil.Process(process.pid).children()
    process.send_signal(sent)
    assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == code  # workers share stderr
    assert workers and not Path("run/episodes.csv").exists()


def test_a_job_that_raises_hangs_or_dies_fails_alone():
    rules = """
        import os, time
        def raises(seen): return 1 / 0
        def hangs(seen): time.sleep(600)
        def dies(seen): os._exit(9)
        def prints(seen): print("noise"); return 0
    """
    named = [
        word for name in ("raises", "hangs", "dies", "prints") for word in ("-p", f"{write('rules.py', rules)}:{name}")
    ]
    printed = cli("evaluate", toy("pick"), "-p", "first", *named, "--time-limit", 8, "--out", "run", code=1).stdout
    assert set(pd.read_csv("run/episodes.csv").policy) == {"first", "rules.py:prints"}
    assert all(text in printed for text in ["ZeroDivisionError", "rules.py, line 3", "time limit of 8 s", "code 9"])


def test_a_seed_that_diverges_is_reported_and_saves_nothing():
    keys = rlapps.Episodes.of("train", range(10**4), run=1).keys
    poison = f"self.reward[self.keys == np.uint64({keys[20]})] = np.nan\n        self.steps[rows] += 1"
    write("model.py", Path(toy("pick")).read_text().replace("self.steps[rows] += 1", poison))
    printed = cli("compare", "model.py", "-p", "random", "-p", "ppo", "--steps", 5000, "--out", "run", code=1).stdout
    assert "The reward is nan at step 1 of train episode 20" in printed
    assert "4 of 5 seeds" in Path("run/report.html").read_text()
    assert pd.read_csv("run/summary.csv").set_index("policy").verdict["ppo"] == "undecided"
    assert sorted(path.name for path in Path("run/policies").glob("*/ppo/*")) == [
        "seed-0",
        "seed-2",
        "seed-3",
        "seed-4",
    ]


def test_any_edit_gives_new_results_and_keeps_the_old_ones(capsys):
    def pay(episodes=2):
        return rlapps.evaluate("model.py", "model.py:always", episodes=episodes, out="run").episodes["return"].tolist()

    write("model.py", MODEL), write("helper.py", "PAY = 1"), write("pay.txt", "1")
    assert pay() == pay() == [3, 3] and len(finished("run")) == 1 and not Path("run/earlier").exists()
    write("helper.py", "PAY = 20")
    assert pay() == [60, 60] and "They are now in run/earlier/1" in capsys.readouterr().err
    write("pay.txt", "2")
    assert pay() == [120, 120]
    write("model.py", MODEL.replace("horizon = 3", "horizon = 1"))
    assert pay() == [40, 40]
    assert [rlapps.load_results(f"run/earlier/{n}").episodes["return"][0] for n in (1, 2, 3)] == [3, 60, 120]


def test_a_changed_input_file_is_not_taken_for_the_old_one():
    for length in (7, 8):
        settings = {"file": write("shop.txt", f"1 1\n0 {length}\n")}
        assert rlapps.evaluate("jobshop/taillard", "spt", settings=settings).episodes.makespan.tolist() == [length]


def test_a_folder_with_the_users_own_files_is_left_alone():
    write("mine/summary.csv", "precious")
    with pytest.raises(rlapps.InputError, match="not a run folder"):
        rlapps.evaluate(toy("pick"), out="mine")


def test_a_full_disk_is_a_clear_error_and_loses_nothing(monkeypatch):
    from rlapps.cli import main

    rlapps.evaluate(toy("pick"), "first", out="run")
    before = Path("run/episodes.csv").read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(sys, "argv", ["rlapps", "evaluate", toy("pick"), "--out", "run"])
    with pytest.raises(SystemExit, match=r"cannot write .*run/jobs/.*: No space left on device"):
        main()
    assert Path("run/episodes.csv").read_bytes() == before and not list(Path("run").rglob("*.partial"))


def test_a_job_runs_on_its_own_copies_where_the_users_files_are_absent():
    from rlapps.api import prepare
    from rlapps.studies.jobs import run_job, unpack

    files = [write("model.py", MODEL), write("helper.py", "PAY = 2"), write("pay.txt", "5")]
    (contest,) = prepare("evaluate", "model.py", "model.py:always", {"episodes": 1})[1]
    for file in files:
        Path(file).unlink()
    assert unpack(run_job(contest.trials["model.py:always"][0].test)["episodes"])["return"] == [30]


def test_two_dask_workers_one_of_them_killed_midway():
    dask, processes = str(Path(sys.executable).with_name("dask")), []
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    study = STUDY
    try:
        processes.append(
            subprocess.Popen([dask, "scheduler", *loopback, "--port", "0", "--scheduler-file", "s.json"], **quiet)
        )
        wait_until(lambda: Path("s.json").exists() and "}" in Path("s.json").read_text())
        address = pd.read_json("s.json", typ="series")["address"]
        for _ in range(2):
            processes.append(
                subprocess.Popen([dask, "worker", address, *loopback, "--nthreads", "1", "--no-nanny"], **quiet)
            )
        processes.append(client := start("compare", *study, "--cluster", address, "--out", "cluster"))
        wait_until(lambda: finished("cluster") or client.poll() is not None)
        processes[1].kill()
        assert client.wait(200) == 0, client.communicate()[1]
    finally:
        for process in processes:
            process.kill()
            process.communicate()
    cli("compare", *study, "--out", "local")
    assert Path("cluster/episodes.csv").read_bytes() == Path("local/episodes.csv").read_bytes()
