"""Fitted Q iteration with extra trees (Ernst, Geurts and Wehenkel, 2005)."""

from collections.abc import Mapping

import numpy as np

from rlapps import Array, Log, LogLearner, LogSettings, Observation, Spaces, TrainedPolicy, Training, jit, setting

PARTS = ("roots", "children", "fields", "thresholds", "worth")


class Forests(TrainedPolicy):
    """Some trees for each action, all in one list of nodes. An action that was never taken has none."""

    def __init__(self, spaces: Spaces) -> None:
        self.roots = np.full((spaces.choices, 1), -1)
        self.children, self.fields = np.zeros((0, 2), np.int32), np.zeros(0, np.int32)
        self.thresholds, self.worth = np.zeros(0), np.zeros(0)

    def leaves(self, context: Array) -> Array:
        """(states, actions, trees)"""
        return _leaves(context, self.roots, self.children, self.fields, self.thresholds)

    def act(self, observation: Observation, rows: Array) -> Array:
        return _best(self.leaves(observation.context), self.worth, observation.mask)[0]

    def values(self, observation: Observation) -> Array:
        return _best(self.leaves(observation.context), self.worth, observation.mask)[1]

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name).copy() for name in PARTS}

    def load(self, arrays: Mapping[str, Array]) -> None:
        for name in PARTS:
            setattr(self, name, arrays[name])
        inner = self.children[:, 0] >= 0
        if (self.children[inner] <= inner.nonzero()[0][:, None]).any() or max(
            self.children.max(initial=-1), self.roots.max()
        ) >= len(self.worth):
            raise ValueError("its trees are not trees")


class FittedQ(LogLearner):
    """Fitted Q iteration with extra trees. In a scenario it gathers its own log in rounds, unless it is given one."""

    class Settings(LogSettings.with_defaults(explore=0.15, prior="random")):  # type: ignore[misc]
        trees: int = setting(12, "For each action", ge=1, le=1000)
        leaf: int | None = setting(None, "The fewest rows in a leaf; by default 2 online, and 10 on a log", ge=1)
        growths: int = setting(4, "How often the trees are grown afresh in one fit", ge=1, le=1000)
        sweeps: int = setting(25, "Backups after each growth, which keep the trees' splits", ge=1, le=10_000)
        rounds: int = setting(10, "Online: rounds of playing and fitting", ge=1, le=1000)

    actions, observations, masks, elapsed_time = ("discrete",), ("finite", "vector"), True, True
    quick_steps = 60_000
    search = {"leaf": [1, 2, 5, 10, 30], "explore": (0.05, 0.5)}

    def policy(self, spaces: Spaces) -> Forests:
        return Forests(spaces)

    def fit(self, log: Log, rng: np.random.Generator) -> Forests:
        self._improve(policy := self.policy(log.spaces), log, self.settings.leaf or 10, rng)
        return policy

    def train(self, training: Training) -> None:
        if training.log_file:
            return super().train(training)
        settings, policy = self.settings, self.policy(training.spaces)
        logs: list[Log] = []
        training.begin(policy)
        while training.running:
            player = policy if logs else training.prior
            logs.append(training.play(player, -(-training.steps // settings.rounds), settings.explore))
            self._improve(policy, Log.join(logs), settings.leaf or 2, training.rng())
            training.advance(len(logs[-1]))

    def _improve(self, policy: Forests, log: Log, leaf: int, rng: np.random.Generator) -> None:
        """Goes on from the policy's values."""
        rows = np.flatnonzero(~np.isnan(log.discounts))
        states, actions, rewards, discounts = (
            log.states[rows],
            log.actions[rows],
            log.rewards[rows],
            log.discounts[rows],
        )
        context, _, mask = log.seen
        following, values = np.maximum(log.following[rows], 0), policy.values(log.seen)
        for _ in range(self.settings.growths):
            self._grow(policy, context[states], actions, rewards + discounts * values[following], leaf, rng)
            leaves = policy.leaves(context)
            own = leaves[states, actions].ravel()
            counts = np.bincount(own, minlength=len(policy.worth)).clip(min=1)
            for _ in range(min(self.settings.sweeps, int(log.lengths.max()) if log.terminated.all() else 2**31)):
                targets = (rewards + discounts * values[following]).repeat(self.settings.trees)
                policy.worth = np.bincount(own, targets, len(counts)) / counts
                values = _best(leaves, policy.worth, mask)[1]

    def _grow(
        self, policy: Forests, states: Array, actions: Array, targets: Array, leaf: int, rng: np.random.Generator
    ) -> None:
        from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and a saved policy does not need it

        policy.roots, nodes, count = np.full((len(policy.roots), self.settings.trees), -1), [], 0
        # A little noise keeps the trees splitting where the targets are still all alike.
        targets = (targets - targets.mean()) / (targets.std() or 1) + 1e-4 * rng.standard_normal(len(targets))
        states = states if states.shape[1] else np.zeros((len(states), 1))
        for action in np.unique(actions):
            forest = ExtraTreesRegressor(
                self.settings.trees, min_samples_leaf=leaf, random_state=int(rng.integers(2**31))
            )
            for index, estimator in enumerate(
                forest.fit(states[actions == action], targets[actions == action]).estimators_
            ):
                tree = estimator.tree_
                children = np.column_stack([tree.children_left, tree.children_right])
                nodes.append((np.where(children < 0, -1, children + count), tree.feature, tree.threshold))
                policy.roots[action, index], count = count, count + tree.node_count
        children, fields, policy.thresholds = map(np.concatenate, zip(*nodes, strict=True))
        policy.children, policy.fields, policy.worth = (
            children.astype(np.int32),
            fields.astype(np.int32),
            np.zeros(count),
        )


@jit
def _leaves(context: Array, roots: Array, children: Array, fields: Array, thresholds: Array) -> Array:
    leaves = np.empty((len(context), *roots.shape), np.int32)
    for action, tree in np.ndindex(roots.shape):
        for state in range(len(context)):
            node = roots[action, tree]
            while node >= 0 and children[node, 0] >= 0:
                node = children[node, int(context[state, fields[node]] > thresholds[node])]
            leaves[state, action, tree] = node
    return leaves


@jit
def _best(leaves: Array, worth: Array, mask: Array) -> tuple[Array, Array]:
    """Each state's best legal action among those with trees, and its value."""
    actions, values = np.full(len(leaves), -1), np.zeros(len(leaves))
    for state in range(len(leaves)):
        for action in range(leaves.shape[1]):
            if mask[state, action] and leaves[state, action, 0] >= 0:
                total = 0.0
                for tree in range(leaves.shape[2]):
                    total += worth[leaves[state, action, tree]]
                if actions[state] < 0 or total / leaves.shape[2] > values[state]:
                    actions[state], values[state] = action, total / leaves.shape[2]
        if actions[state] < 0:
            actions[state] = mask[state].argmax()
    return actions, values
