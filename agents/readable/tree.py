"""A small decision tree over the named fields."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rlapps import Array, Observation, Spaces, setting

from ..controls import top
from .distillation import DistillationSettings, Distiller, Student

MOST_ROWS = 200_000


class Tree(Student):
    """A node is [field, threshold, below, above], or else a leaf's numbers. With rows, it is asked about each."""

    @property
    def names(self) -> list[str]:
        spaces = self.spaces
        unnamed = range(len(spaces.context), 0 if spaces.columns else spaces.width)
        return [*spaces.columns, *spaces.context, *(f"field_{index}" for index in unnamed)]

    def _features(self, seen: Observation) -> Array:
        if not self.spaces.columns:
            return seen.context
        return np.hstack([seen.candidates[seen.mask], seen.context[seen.mask.nonzero()[0], : len(self.spaces.context)]])

    @property
    def _classes(self) -> int:
        return self.spaces.options or self.spaces.choices * (not self.spaces.columns)

    def fit(self, seen: Observation, actions: Array, settings: Any, action_names: Sequence[str]) -> None:
        from sklearn.tree import DecisionTreeRegressor  # slow to import, and a saved policy does not need it

        spaces, places = self.spaces, np.arange(seen.mask.shape[1])
        if spaces.acting in ("team", "weights"):
            actions = (actions * (1 if spaces.options else len(places)))[seen.mask]
        elif spaces.columns:  # was this row chosen?
            actions = (actions.reshape(len(actions), -1, 1) == places).any(1)[seen.mask]
        # Least squares on one column for each action is Gini's criterion.
        targets = actions[:, None] == np.arange(self._classes) if self._classes else actions.reshape(len(actions), -1)
        features, scale = self._features(seen), np.ones(1) if self._classes else targets.std(0) + 1e-12
        kept = slice(None, None, 1 + len(features) // MOST_ROWS)
        fitted = DecisionTreeRegressor(max_leaf_nodes=settings.leaves, random_state=0).fit(
            features[kept], targets[kept] / scale
        )
        tree, gains = fitted.tree_, np.zeros(features.shape[1])

        def node(index: int) -> Any:
            if (below := tree.children_left[index]) < 0:
                values = tree.value[index, :, 0] * scale
                if self._classes:  # the order matters only where the best may be illegal
                    return {
                        "actions": np.argsort(-values, kind="stable")[
                            : None if spaces.masked and not spaces.options else 1
                        ].tolist()
                    }
                return {"values": [float(f"{value:.3g}") for value in values]}
            above, field = tree.children_right[index], int(tree.feature[index])
            if (branches := [node(below), node(above)])[0] == branches[1]:
                return branches[0]
            gains[field] += (tree.impurity * tree.weighted_n_node_samples)[[index, below, above]] @ [1, -1, -1]
            whole = not (features[kept, field] % 1).any()
            return [
                field,
                float(np.floor(tree.threshold[index]) if whole else f"{tree.threshold[index]:.4g}"),
                *branches,
            ]

        root = node(0)
        importances = {
            name: gain / gains.sum() for name, gain in zip(self.names, gains.tolist(), strict=True) if gain > 0
        }
        self.learned = {"tree": root, "importances": importances, "action_names": list(action_names)}

    def act(self, observation: Observation, rows: Array) -> Array:
        spaces, features, mask = self.spaces, self._features(observation), observation.mask
        outputs = np.zeros((len(features), self._classes or (1 if spaces.columns else len(spaces.low))))
        waiting = [(self.learned["tree"], np.arange(len(features)))]
        while waiting:
            node, own = waiting.pop()
            if isinstance(node, list):
                below = features[own, node[0]] <= node[1]
                waiting += [
                    (branch, part) for branch, part in ((node[2], own[below]), (node[3], own[~below])) if len(part)
                ]
            elif self._classes:
                outputs[own[:, None], node["actions"]] = np.arange(len(node["actions"]), 0, -1)
            else:
                outputs[own] = node["values"]
        if not spaces.columns:
            return np.where(mask, outputs, -1).argmax(1) if spaces.choices else outputs
        scores = np.zeros(mask.shape) if spaces.acting in ("team", "weights") else np.full(mask.shape, -np.inf)
        scores[mask] = outputs.argmax(1) if spaces.options else outputs[:, 0]
        if spaces.acting in ("team", "weights"):
            return scores.astype(np.int64) if spaces.options else scores / mask.shape[1]
        return top(scores, spaces.picks) if spaces.picks else scores.argmax(1)

    def describe(self) -> list[str]:
        what = {"weights": "weight, in equal parts", "continuous": "set"}.get(self.spaces.acting, "score")

        def lines(node: Any, indent: str) -> list[str]:
            if isinstance(node, list):
                test = f"{indent}if {self.names[node[0]]} <= {node[1]:g}:"
                return [test, *lines(node[2], indent + "  "), f"{indent}else:", *lines(node[3], indent + "  ")]
            if "values" in node:
                return [f"{indent}{what} {', '.join(map(str, node['values']))}"]
            names = self.learned["action_names"]
            return [indent + ", or else ".join(names[a] if names else f"action {a}" for a in node["actions"][:3])]

        return [*lines(self.learned["tree"], ""), self.importance_line()]


class TreeDistiller(Distiller):
    """Distils any policy into a small decision tree."""

    class Settings(DistillationSettings):
        leaves: int = setting(12, "The most leaves", ge=2, le=200)

    actions = ("discrete", "continuous", "slate", "weights", "team")

    def policy(self, spaces: Spaces) -> Tree:
        return Tree(spaces)
