"""`explain`: distils a policy into one that a person can read, and tests the two side by side."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import api
from .errors import InputError, unknown
from .files import file_name
from .policies.choice import choose
from .scenario import load_scenario

if TYPE_CHECKING:
    from .results import Results

FORMS = {"tree": "leaves", "formula": "terms"}  # the learners, and their settings of size


def explain(
    scenario: str | Path, policy: str | Path, form: str | None = None, size: int | None = None, **options: Any
) -> Results:
    """`form` is `tree` or `formula`, and `size` its most leaves or terms. The options are those of `compare`.

    A learner is trained first, and saved in the run folder as `original`.
    """
    options = {key: value for key, value in options.items() if value is not None}
    world = load_scenario(scenario, options.get("settings"))
    form = form or ("formula" if world.spaces.columns and world.spaces.acting in ("discrete", "slate") else "tree")
    if form not in FORMS:
        raise unknown("form", form, FORMS)
    if callable(policy):
        raise InputError(
            "explain finds the policy by name. Put the function in a file, and name it as file.py:function."
        )
    out = Path(options.pop("out", Path("runs", file_name(f"{Path(str(scenario)).stem}-explained".lower()))))
    choose(f"{form}[{f'{FORMS[form]}={size},' * (size is not None)}prior=random]", world, Path.cwd())
    if choose(policy, world, Path.cwd()).kind == "learner":
        shared = {key: options[key] for key in options.keys() & {"settings", "seed", "budget", "workers", "progress"}}
        if failures := api.train(scenario, str(policy), out=out / "original", **shared).failures:
            raise InputError(failures[0])
        policy = f"./{out / 'original'}" if not out.is_absolute() else out / "original"
    student = f"{form}[{f'{FORMS[form]}={size},' * (size is not None)}prior={policy}]"
    policies = [*filter(None, [world.spec.reference]), str(policy), student]
    return api.compare(scenario, policies, **{"seeds": 3, "out": out} | options)
