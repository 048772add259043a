"""Settings: frozen, typed, with units and ranges, and one clear message when they are wrong."""

import inspect
import json
import re
from annotationlib import Format
from collections.abc import Callable, Generator, Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, create_model, field_validator
from pydantic.fields import FieldInfo

from .errors import InputError, unknown


class Settings(BaseModel):
    """The base of every domain's and learner's settings. A setting named `file` is the user's own input."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)
    UNSPLIT: ClassVar[tuple[str, ...]] = ()  # lists whose items may hold commas

    @field_validator("*", mode="before")
    @classmethod
    def _read_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        """On a command line a list is typed as `a,b` or as its only item, and a count may be `1e6`."""
        kind = cls.model_fields[info.field_name or ""].annotation
        if kind in (int, int | None, int | float, Any) and isinstance(value, str):
            return literal(value)
        if get_origin(kind) not in (tuple, list):
            return value
        if isinstance(value, str) and info.field_name in cls.UNSPLIT:
            return [value]
        if isinstance(value, str):
            return [item.strip(" \"'") for item in value.strip("[]() ").split(",") if item.strip()]
        return [value] if isinstance(value, int | float) else value

    def __iter__(self) -> Generator[tuple[str, Any]]:
        """The settings alone: pydantic would add the values of cached properties."""
        return ((name, getattr(self, name)) for name in (*type(self).model_fields, *(self.model_extra or ())))

    @classmethod
    def with_defaults(cls, **defaults: Any) -> type[Self]:
        """The same settings with other defaults, for a preset."""
        fields: dict[str, Any] = {}
        for name, default in defaults.items():
            field = cls.model_fields[name]
            kind = Annotated[(field.annotation, *field.metadata, Field())]  # type: ignore[name-defined]
            fields[name] = (
                kind,
                Field(default, description=field.description, json_schema_extra=field.json_schema_extra),
            )
        return create_model(cls.__name__, __base__=cls, **fields)


def literal(text: str) -> Any:
    """A number, truth value or list, if the text is one in JSON; otherwise the text. Nothing is evaluated."""
    try:
        return json.loads(text.lower() if text.lower() in ("true", "false") else text)
    except ValueError:
        return text


def setting(default: Any, description: str, unit: str = "", **limits: Any) -> Any:
    """Declares one setting. `limits` are pydantic's: `gt`, `ge`, `lt`, `le`."""
    return Field(default, description=description, json_schema_extra={"unit": unit}, **limits)


def settings_from_parameters(function: Callable[..., Any], skip: int = 0) -> type[Settings]:
    """Settings for a rule's or a constructor's parameters, after the first `skip`."""
    fields: dict[str, Any] = {}
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)  # a type may not be imported
    for parameter in list(signature.parameters.values())[skip:]:
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            default = ... if parameter.default is parameter.empty else parameter.default
            value = default.default if isinstance(default, FieldInfo) else default
            kind = {int: int | float, float: float, bool: bool, str: str}.get(type(value), Any)
            fields[parameter.name] = (
                int if parameter.annotation in (int, "int") and value is not None else kind,
                default,
            )
    return create_model("Settings", __base__=Settings, **fields)


def split_name(text: str) -> tuple[str, dict[str, str]]:
    """`ppo[hidden=32,32,clip=0.1]` gives `ppo` and its two settings."""
    if not (match := re.fullmatch(r"(.+?)\[\s*(\w+\s*=.*|)\]", text)) or Path(text).exists():
        return text, {}
    # A comma inside further brackets belongs to the policy that is named there.
    cuts = [at.start() for at in re.finditer(r",(?=\s*\w+\s*=)", match[2]) if _is_outermost(match[2][: at.start()])]
    pieces = (match[2][start + 1 : end] for start, end in pairwise([-1, *cuts, len(match[2])]))
    return match[1], assignments(pieces if match[2] else [])


def _is_outermost(before: str) -> bool:
    return before.count("[") <= before.count("]")


def assignments(texts: Iterable[str]) -> dict[str, str]:
    values = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not key or not equals:
            raise InputError(f"A setting is written KEY=VALUE, not {text!r}.")
        values[key] = value
    return values


def validate[Model: BaseModel](model: type[Model], values: Mapping[str, Any], owner: str) -> Model:
    """Builds `model`, or raises an `InputError` that names `owner`, the setting and the cause."""
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        # A misspelt key also leaves the right one missing; the misspelling is the cause.
        problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        key = ".".join(str(part) for part in problem["loc"])
        if problem["type"] == "extra_forbidden":
            known = model.model_fields if len(problem["loc"]) == 1 else _nested_keys(model, str(problem["loc"][0]))
            raise InputError(f"{owner}: {unknown('setting', key, known)}") from None
        if problem["type"] == "missing":
            raise InputError(f"{owner}: {key} is missing.") from None
        cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if isinstance(problem["input"], list) and problem["type"].endswith("_type"):
            cause += " (to try several values, move it to [sweep] in a study file)"
        raise InputError(f"{owner}: {key} = {problem['input']!r}: {cause}." if key else f"{owner}: {cause}.") from None


def _nested_keys(model: type[BaseModel], key: str) -> list[str]:
    field = model.model_fields.get(key)
    return [f"{key}.{name}" for name in getattr(field and field.annotation, "model_fields", ())]


def units_of(model: type[Settings]) -> dict[str, str]:
    extras = {name: field.json_schema_extra for name, field in model.model_fields.items()}
    return {name: str(extra["unit"]) for name, extra in extras.items() if isinstance(extra, dict) and extra.get("unit")}
