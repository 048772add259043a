import numpy as np
import pytest
from harness import cli, example, played
from PIL import Image

import rlapps


def frames(path):
    with Image.open(path) as film:
        return [np.asarray(film.seek(number) or film.convert("RGB")) for number in range(film.n_frames)]


def test_policies_are_filmed_side_by_side_in_the_same_world():
    cli("watch", "driving/highway-fast", "-p", "idle", "-p", "ttc", "-o", "both.gif", "--frames", 4)
    first, *_, last = (np.hsplit(frame[50:], 2) for frame in frames("both.gif"))
    assert np.array_equal(*first) and not np.array_equal(*last)


def test_worst_picks_the_worst_test_episode():
    worst = int(played("routing/nsfnet", "sap", 30).rows["return"].argmin())
    rlapps.watch("routing/nsfnet", "sap", "worst.gif", worst=True, episodes=30, frames=2)
    rlapps.watch("routing/nsfnet", "sap", "named.gif", episode=worst, frames=2)
    assert worst and np.array_equal(frames("worst.gif"), frames("named.gif"))


@pytest.mark.parametrize(
    ("scenario", "policy"),
    [
        ("jobshop/taillard", None), ("jobshop/dynamic[jobs=100,warm_up=0]", None), ("elevator/down-peak", None),
        ("channels/7x7[warm_up=1,minutes=2]", None), ("textbook/maze", "value-iteration"),
        ("gym:CartPole-v1", "random"), (example("callcentre.py"), "index"),
    ],
)  # fmt: skip
def test_every_kind_of_scenario_moves(scenario, policy):
    assert len(frames(rlapps.watch(scenario, policy, "film.gif", frames=3))) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policies": "tabu"}, "no steps to watch"),
        ({"episode": 80}, "from 0 to 79"),
        ({"output": "a.mp4"}, "takes a .gif"),
        ({"policies": "ppo"}, "train it first"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(rlapps.InputError, match=message):
        rlapps.watch("jobshop/taillard", **options)
