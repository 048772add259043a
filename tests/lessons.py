"""Where, with which settings and for how long the tests train each learner."""

from harness import toy

from rlapps.policies.choice import load_learner

ON_POLICY = "[n_steps=32,learning_rate=0.01,gamma=0]"
# The settings and the steps in which each learns the toys.
DISCRETE = {
    "ppo": ("", 20_000),
    "reinforce": ("", 30_000),
    "reinforce[baseline=learned]": ("", 30_000),
    "reinforce[baseline=none]": ("", 60_000),
    "es": ("", 60_000),
    "ppo[objective=kl]": ("", 20_000),
    "a3c": ("[learning_rate=0.005]", 15_000),
    **dict.fromkeys(["dqn", "double-dqn", "averaged-dqn", "ae-dqn", "rainbow"], ("", 6000)),
    "sb3-ppo": (ON_POLICY, 3000),
    "sb3-maskable-ppo": (ON_POLICY, 3000),
    "sb3-recurrent-ppo": ("[n_steps=16,learning_rate=0.005,gamma=0,n_epochs=4]", 3000),
    "sb3-a2c": ("[learning_rate=0.005,gamma=0]", 6000),
    "sb3-trpo": ("[n_steps=32,gamma=0,target_kl=0.05]", 4000),
    "sb3-dqn": ("[gamma=0,learning_rate=0.003]", 3000),
    "sb3-qrdqn": ("[gamma=0,learning_rate=0.003,n_quantiles=5]", 3000),
}
CONTINUOUS = {
    "ppo": ("", 30_000),
    "reinforce": ("", 30_000),
    "es": ("", 30_000),
    "naf": ("", 6000),
    "rdpg": ("[memory=2]", 6000),
    "sb3-ppo": (ON_POLICY, 4000),
    "sb3-sac": ("[gamma=0,learning_rate=0.01,batch_size=64]", 800),
    "sb3-td3": ("[gamma=0,batch_size=64,noise=0.3]", 1000),
    "sb3-ddpg": ("[gamma=0,batch_size=64,noise=0.3]", 800),
}
OWN_TARGETS = {
    "afterstate-td": "channels/line",
    "fitted-q": "treatment/smart",
    "regression-q": "treatment/smart",
    "slateq": "recommendation/interests",
    **dict.fromkeys(["independent", "shared", "central-critic", "minimax-q"], "textbook/rock-paper-scissors"),
    **dict.fromkeys(
        ["weighted", "pareto-q", "options", "feudal", "projective-simulation"], "textbook/deep-sea-treasure"
    ),
    "maxent-irl": "textbook/deep-sea-treasure",
    "pareto-ucb": "textbook/two-reward-bandit",
    "qrm": "textbook/office",
    "imagination": "textbook/lq",
    "mpc": "textbook/lq",
}
BRIEF = dict.fromkeys(["behaviour-cloning", "cql", "rlhf"], "[updates=20]") | {
    "warm-start": "[updates=20,demonstrations=100]",
    "gail": "[demonstrations=100]",
    "maxent-irl": "[iterations=2]",
    "imagination": "[updates=5,imagined=200]",
    "mpc": "[updates=5,rounds=1,planner=cem[horizon=1,depth=1,plans=4,rounds=1]]",
}
TASKS = [(name, "masked") for name in DISCRETE] + [(name, "continuous") for name in CONTINUOUS]


def lesson(name, form):
    settings, steps = (CONTINUOUS if form == "continuous" else DISCRETE)[name]
    return name + settings, steps


def briefly(name):
    """A scenario that the learner suits, and a label under which it trains in a moment."""
    learner = load_learner(name)
    target = toy("pick") if "discrete" in learner.actions else "textbook/lq"
    target = "textbook/maze" if learner.needs == "model" else target
    label = name + "[n_steps=8]" * ("n_steps" in learner.Settings.model_fields) + BRIEF.get(name, "")
    return OWN_TARGETS.get(name, target), label
