"""Candidates that are paths through a graph of links."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from ..errors import InputError
from .spaces import LARGEST, Array, Observation, Spaces

SIZES = 5  # links, link columns, neighbours of a link, paths, and links of a path


class Graph(NamedTuple):
    """Links are named by their row, and -1 pads a list of them."""

    links: Array  # (batch, links, link columns)
    neighbours: Array  # (batch, links, most neighbours)
    paths: Array  # (batch, choices, most links on a path)

    @classmethod
    def inside(cls, context: Array) -> Graph:
        """Views of the end of a context, which holds the graph and then its sizes.

        Kept there, a graph goes through every batch, rollout and replay memory with no code of its own.
        """
        links, columns, degree, choices, hops = context.reshape(-1, context.shape[-1])[0, -SIZES:].astype(int).tolist()
        parts, end = [], context.shape[-1] - SIZES
        for shape in ((choices, hops), (links, degree), (links, columns)):
            parts.append(context[..., end - math.prod(shape) : end].reshape(*context.shape[:-1], *shape))
            end -= math.prod(shape)
        return cls(*reversed(parts))

    @property
    def width(self) -> int:
        """How much of the context it takes."""
        return SIZES + sum(math.prod(part.shape[-2:]) for part in self)


class GraphSpaces(Spaces):
    """A simulator writes into `Graph.inside(self.observation.context)`. A policy runs on a graph of any size."""

    links: int
    degree: int
    hops: int

    @classmethod
    def of(
        cls, choices: int, columns: Sequence[str], link_columns: Sequence[str], links: int, degree: int, hops: int,
        context: Sequence[str] = (),
    ) -> GraphSpaces:  # fmt: skip
        """Pick one of `choices` paths of up to `hops` links, among `links` that have up to `degree` neighbours each."""
        if not (columns and link_columns):
            raise InputError("A graph needs at least one column for its paths, and one for its links.")
        named = {"context": tuple(context), "columns": tuple(columns), "link_columns": tuple(link_columns)}
        return cls.model_validate(
            named | {"choices": choices, "masked": True, "links": links, "degree": degree, "hops": hops}
        )

    @property
    def width(self) -> int:
        return (
            len(self.context) + self.links * (len(self.link_columns) + self.degree) + self.choices * self.hops + SIZES
        )

    @property
    def form(self) -> str:
        return "graph"

    def allocate(self, size: int) -> Observation:
        blank = super().allocate(size)
        blank.context[:, -SIZES:] = self.links, len(self.link_columns), self.degree, self.choices, self.hops
        graph = Graph.inside(blank.context)
        graph.neighbours[:] = graph.paths[:] = -1
        return blank

    def observation_space(self) -> gymnasium.Space[Any]:
        graph, parts = Graph.inside(self.allocate(1).context[0]), dict(self._plain().observation_space())  # type: ignore[call-overload]
        parts["links"] = gymnasium.spaces.Box(-LARGEST, LARGEST, graph.links.shape, np.float32)
        for name in ("neighbours", "paths"):
            parts[name] = gymnasium.spaces.Box(-1, self.links - 1, getattr(graph, name).shape, np.int32)
        return gymnasium.spaces.Dict(parts)

    def to_gymnasium(self, observation: Observation) -> Any:
        links, neighbours, paths = Graph.inside(observation.context)
        parts = super().to_gymnasium(observation._replace(context=observation.context[..., : len(self.context)]))
        return parts | {
            "links": links.copy(),
            "neighbours": neighbours.astype(np.int32),
            "paths": paths.astype(np.int32),
        }

    def from_gymnasium(self, raw: Any) -> Observation:
        plain = self._plain().from_gymnasium(raw)
        try:
            (links, degree), (choices, hops) = np.shape(raw["neighbours"]), np.shape(raw["paths"])
            seen = self.model_copy(
                update={"links": links, "degree": degree, "choices": choices, "hops": hops}
            ).allocate(1)
            seen.context[:, : len(self.context)], seen.candidates[:], seen.mask[:] = plain
            for name, part in Graph.inside(seen.context)._asdict().items():
                part[0] = raw[name]
        except (KeyError, ValueError) as error:
            raise InputError(f"Expected one observation with links, neighbours and paths: {error}") from None
        return seen

    def _plain(self) -> Spaces:
        return Spaces.candidates(self.choices, self.columns, self.context)
