"""The commands that a report quotes, as a user would type them."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..record import PolicyRecord
from ..settings import split_name

if TYPE_CHECKING:
    from .study import Request


def command_line(command: str, targets: Sequence[str], options: Mapping[str, Any]) -> str:
    if options.keys() & {"sweep", "weights", "retrain", "policy_settings"} or any(
        map(callable, [*options.get("policies", ()), options.get("reference")])
    ):
        keywords = ", ".join(f"{key}={_python(value)}" for key, value in options.items())
        return f"rlapps.{command}({list(targets)!r}, {keywords})"
    words = ["rlapps", command, *targets]
    for policy in options.get("policies", ()):
        words += ["-p", str(policy)]
    words += _setting_options(options.get("settings", {}))
    for key in ("episodes", "seeds", "seed", "budget", "steps", "reference", "margin", "device"):
        words += [f"--{key}", str(options[key])] if key in options else []
    return shlex.join(words + ["--allow-pickle"] * bool(options.get("allow_pickle")))


def _setting_options(settings: Mapping[str, Any]) -> list[str]:
    texts = {key: ",".join(map(str, one)) if isinstance(one, list | tuple) else one for key, one in settings.items()}
    return [word for key, text in texts.items() for word in ("--set", f"{key}={text}")]


def _python(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_python, value))}]"
    return getattr(value, "__name__", None) or repr(str(value) if isinstance(value, Path) else value)


def watch_command(request: Request, scenario: str, policies: Sequence[PolicyRecord], episode: int, run: Path) -> str:
    """Empty if the first policy exists only in memory or in the study's own settings."""
    study, names = request.study, []
    for policy in policies:
        in_memory = policy.kind == "function" and ".py:" not in policy.label
        if policy.seeds and policy.deploy_seed is not None:
            names.append(os.path.relpath(run / policy.saved[policy.deploy_seed], request.folder))
        elif not (in_memory or policy.kind == "solver" or split_name(policy.label)[0] in study.policy_settings):
            names.append(policy.label)
        if not names:
            return ""
    options = {"policies": names, "settings": study.settings, "allow_pickle": request.allow_pickle}
    command = command_line("watch", [scenario], options | ({"seed": study.seed} if study.seed else {}))
    command += f" --episode {episode}"
    return (
        command if request.folder == Path.cwd() else f"cd {shlex.quote(os.path.relpath(request.folder))} && {command}"
    )
