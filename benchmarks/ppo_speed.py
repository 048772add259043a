"""`ppo` against `sb3-ppo`: steps a second at equal settings, and the CPU time to reach `sb3-ppo`'s final score.

Scores are means over three seeds, on 200 validation episodes that chose no checkpoint, and their times include
validation. For steps a second, it is cut to one episode. Usage: ppo_speed.py [steps|score]
"""

from timing import use_one_thread

use_one_thread()

import sys
from pathlib import Path
from statistics import mean

from learning import learn, learn_for_speed

COOLING = str(Path(__file__).parents[1] / "examples/cooling.py")
SHARED = "hidden=64,64,activation=tanh,envs={envs}"
OURS = f"ppo[{SHARED},entropy=0,horizon={{steps}},epochs={{epochs}},minibatch={{minibatch}}]"
THEIRS = f"sb3-ppo[{SHARED},n_steps={{steps}},n_epochs={{epochs}},batch_size={{minibatch}}]"
SETTINGS = {
    "SB3's defaults": {"envs": 1, "steps": 2048, "epochs": 10, "minibatch": 64},
    "large batches": {"envs": 64, "steps": 64, "epochs": 4, "minibatch": 1024},
}


def equal_settings(scenario):
    for name, settings in SETTINGS.items():
        labels, steps = (OURS.format(**settings), THEIRS.format(**settings)), 8192 if settings["envs"] == 1 else 200_000
        for label in labels:
            learn_for_speed(scenario, label, 1)  # compiles and imports
        ours, theirs = (
            run.steps / run.seconds for run in (learn_for_speed(scenario, label, steps) for label in labels)
        )
        print(
            f"{Path(scenario).name}, {name}: {ours:,.0f} against {theirs:,.0f} a second ({ours / theirs:.1f}x)",
            flush=True,
        )


def three_seeds(scenario, learner, steps=None):
    runs = [learn(scenario, learner, steps, run, "validation") for run in range(3)]
    return mean(run.score for run in runs), mean(run.seconds for run in runs)


def time_to_score(scenario):
    (goal, their_seconds), steps = three_seeds(scenario, "sb3-ppo"), 100_000
    while (ours := three_seeds(scenario, "ppo", steps))[0] > goal and ours[1] < their_seconds:  # both minimise
        steps = int(1.5 * steps)
    print(f"{Path(scenario).name}: sb3-ppo ends at {goal:.1f} after {their_seconds:.1f} s")
    print(
        f"  ppo is at {ours[0]:.1f} after {steps:,} steps and {ours[1]:.1f} s ({their_seconds / ours[1]:.1f}x)",
        flush=True,
    )


for scenario in ("jobshop/taillard", COOLING, "gym:CartPole-v1") if "score" not in sys.argv else ():
    equal_settings(scenario)
for scenario in ("jobshop/taillard", COOLING) if "steps" not in sys.argv else ():
    time_to_score(scenario)
