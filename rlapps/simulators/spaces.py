"""What a policy sees and what it may do, in the one form that simulators, rules and learners share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import numpy.typing as npt
from pydantic import BaseModel, ConfigDict

from ..errors import InputError, unknown

type Array = npt.NDArray[Any]
MOST_MEMBERS = 16
LARGEST = float(np.finfo(np.float32).max)


class Observation(NamedTuple):
    """A batch of observations. A part that a simulator lacks has no columns."""

    context: Array  # (batch, fields) float32
    candidates: Array  # (batch, choices, columns) float32; only the rows of legal choices mean anything
    mask: Array  # (batch, choices) bool

    def take(self, rows: Any) -> Observation:
        return Observation(self.context[rows], self.candidates[rows], self.mask[rows])


class Spaces(BaseModel):
    """Names what is seen and describes the action. Build one with a class method."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")

    context: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    link_columns: tuple[str, ...] = ()  # of a graph
    hidden: tuple[str, ...] = ()  # true state, in numbers of about 1, that only a critic sees while it trains
    shape: tuple[int, ...] = ()  # of the context, where it is not a plain vector
    pixels: bool = False  # it is a picture, with values from 0 to 255
    choices: int = 0
    masked: bool = False
    levels: tuple[int, ...] = ()  # where each field is a whole number from 0: how many values it can take
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    picks: int = 0  # the size of a slate
    options: int = 0  # in a team, each row is a member, who picks one of this many actions
    member_levels: tuple[int, ...] = ()
    labels: tuple[str | int | float, ...] = ()  # a log's own words for the actions, where those are not their indexes

    @classmethod
    def candidates(cls, choices: int, columns: Sequence[str], context: Sequence[str] = ()) -> Spaces:
        """Pick one of `choices` rows, each described by the same columns."""
        return cls(context=tuple(context), columns=tuple(columns), choices=choices, masked=True)

    @classmethod
    def slate(cls, choices: int, picks: int, columns: Sequence[str], context: Sequence[str] = ()) -> Spaces:
        """Pick `picks` different rows, in order."""
        return cls.candidates(choices, columns, context).model_copy(update={"picks": picks})

    @classmethod
    def weights(cls, choices: int, columns: Sequence[str], context: Sequence[str] = (), low: float = 0) -> Spaces:
        """Give each row a weight from `low` to 1. Where their sizes add up to more than 1, they are scaled down."""
        return cls.candidates(choices, columns, context).model_copy(update={"low": (low,), "high": (1.0,)})

    @classmethod
    def team(cls, members: int, own: Spaces) -> Spaces:
        """Several agents act at once, each in its `own` discrete or finite spaces. The mask shows who is still in."""
        if not 1 < members <= MOST_MEMBERS:
            raise InputError(f"A team has 2 to {MOST_MEMBERS} members, not {members}.")
        return cls(columns=own.context, choices=members, masked=True, options=own.choices, member_levels=own.levels)

    @property
    def member(self) -> Spaces:
        return Spaces(context=self.columns, choices=self.options, levels=self.member_levels)

    @classmethod
    def discrete(cls, fields: Sequence[str], choices: int, masked: bool = False) -> Spaces:
        """See one vector, pick one of `choices` actions."""
        return cls(context=tuple(fields), choices=choices, masked=masked)

    @classmethod
    def finite(cls, fields: Mapping[str, int], choices: int, masked: bool = False) -> Spaces:
        """See whole numbers, each from 0 to below its stated count of values; pick one of `choices` actions."""
        return cls(context=tuple(fields), levels=tuple(fields.values()), choices=choices, masked=masked)

    @classmethod
    def continuous(cls, fields: Sequence[str], low: Sequence[float], high: Sequence[float]) -> Spaces:
        """See one vector, set a vector of controls."""
        return cls(context=tuple(fields), low=tuple(low), high=tuple(high))

    def shaped(self, shape: Sequence[int], pixels: bool = False) -> Spaces:
        """The context is a table, a grid or a picture. A picture needs no names."""
        return self.model_copy(update={"shape": tuple(shape), "pixels": pixels})

    def with_hidden(self, fields: Sequence[str]) -> Spaces:
        return self.model_copy(update={"hidden": tuple(fields)})

    @property
    def width(self) -> int:
        return math.prod(self.shape) if self.shape else len(self.context)

    @property
    def image(self) -> tuple[int, ...]:
        """The shape of the picture that the context holds, if it is one."""
        return self.shape if self.pixels else ()

    @property
    def table(self) -> tuple[int, ...]:
        """The shape of the context, if it is a table with a row for each of several like things."""
        return self.shape if len(self.shape) == 2 and not self.pixels else ()

    @property
    def form(self) -> str:
        return "candidates" if self.columns else "image" if self.image else "finite" if self.levels else "vector"

    @property
    def acting(self) -> str:
        if self.options or self.picks:
            return "team" if self.options else "slate"
        return "continuous" if not self.choices else "weights" if self.low else "discrete"

    def allocate(self, size: int) -> Observation:
        return Observation(
            np.zeros((size, self.width), np.float32),
            np.zeros((size, self.choices, len(self.columns)), np.float32),
            np.ones((size, self.choices), np.bool_),
        )

    def blank_actions(self, size: int) -> Array:
        if self.low or not self.choices:
            return np.zeros((size, self.choices or len(self.low)), np.float32)
        return np.zeros((size, self.picks or self.choices) if self.picks or self.options else size, np.int64)

    def differences(self, other: Spaces) -> str:
        """Why a policy trained on these spaces cannot act on `other`; empty if it can. Counts of rows may differ."""
        if self.width != other.width and not self.link_columns:
            return f"it observes {self.width} numbers, not {other.width}"
        parts = {"fields": "context"} if (self.context and other.context) or self.link_columns else {}
        parts |= {
            "candidate columns": "columns",
            "link columns": "link_columns",
            "lowest actions": "low",
            "highest actions": "high",
            "names of actions": "labels",
            "places in a slate": "picks",
            "actions of a member": "options",
        }
        if self.levels:  # a policy that reads whole numbers as any others needs no counts
            parts["numbers of values"] = "levels"
        if not self.columns:
            parts["number of actions"] = "choices"
        for part, name in parts.items():
            if getattr(self, name) != getattr(other, name):
                return f"its {part} are {getattr(self, name)}, not {getattr(other, name)}"
        return ""

    def observation_space(self) -> gymnasium.Space[Any]:
        def box(*shape: int) -> gymnasium.spaces.Box:
            return gymnasium.spaces.Box(-LARGEST, LARGEST, shape, np.float32)

        if self.pixels:
            return gymnasium.spaces.Box(0, 255, self.shape, np.uint8)
        if not self.masked:
            return box(*self.shape or [self.width])
        parts: dict[str, gymnasium.Space[Any]] = {"action_mask": gymnasium.spaces.MultiBinary(self.choices)}
        if self.columns:
            parts["candidates"] = box(self.choices, len(self.columns))
        if self.context:
            parts["context"] = box(self.width)
        return gymnasium.spaces.Dict(parts)

    def action_space(self) -> gymnasium.Space[Any]:
        if self.options:
            return gymnasium.spaces.MultiDiscrete([self.options] * self.choices)
        if self.picks:
            return gymnasium.spaces.MultiDiscrete([self.choices] * self.picks)
        if self.choices and self.low:
            return gymnasium.spaces.Box(self.low[0], self.high[0], (self.choices,), np.float32)
        if self.choices:
            return gymnasium.spaces.Discrete(self.choices)
        return gymnasium.spaces.Box(np.array(self.low, np.float32), np.array(self.high, np.float32))

    def to_gymnasium(self, observation: Observation) -> Any:
        """A fresh copy in the form of `observation_space`, for one row or for a batch."""
        context, candidates, mask = observation
        if self.shape:
            return context.reshape(*context.shape[:-1], *self.shape).astype(np.uint8 if self.pixels else np.float32)
        if not self.masked:
            return context.copy()
        parts = {"action_mask": mask.view(np.int8).copy()}
        if self.columns:
            parts["candidates"] = candidates.copy()
        if self.context:
            parts["context"] = context.copy()
        return parts

    def from_gymnasium(self, raw: Any) -> Observation:
        """One raw observation as a batch of one."""
        try:
            if not self.masked:
                return self.allocate(1)._replace(context=np.array(raw, np.float32).reshape(1, self.width))
            mask = np.array(raw["action_mask"], np.bool_).reshape(1, -1 if self.columns else self.choices)
            candidates = np.array(raw["candidates"] if self.columns else (), np.float32)
            context = np.array(raw["context"] if self.context else (), np.float32)
            return Observation(context.reshape(1, self.width), candidates.reshape(*mask.shape, len(self.columns)), mask)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"Expected one observation from {self.observation_space()}: {error}") from None

    def action_to_gymnasium(self, action: Any) -> Any:
        return self.labels[action] if self.labels else int(action) if self.acting == "discrete" else action

    def action_from_gymnasium(self, action: Any) -> Any:
        if self.labels:
            if action not in self.labels:
                raise unknown("action", str(action), map(str, self.labels))
            return self.labels.index(action)
        return action
