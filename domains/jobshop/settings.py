"""Which shops train a policy, and which test it."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from rlapps import InputError, Settings, setting, unknown

from .instance import Instance
from .readers import read_instances
from .taillard import taillard


class ShopSettings(Settings):
    file: Path | None = setting(None, "An instance file, a planner's table, or a folder of them, to test on")
    instances: tuple[str, ...] = setting((), "The names of the instances to test on; by default, all")

    @cached_property
    def test_set(self) -> tuple[Instance, ...]:
        """Empty where tests are random shops, like those of training."""
        available = read_instances(self.file) if self.file else self._built_in()
        by_name = {instance.name.lower(): instance for instance in available}
        for name in self.instances:
            if name.lower() not in by_name:
                raise unknown("instance", name, by_name)
        chosen = tuple(dict.fromkeys(by_name[name.lower()] for name in self.instances)) or available
        for instance in chosen:
            self._admit(instance)
        return chosen

    def _built_in(self) -> tuple[Instance, ...]:
        return ()

    def _admit(self, instance: Instance) -> None:
        if instance.flexible:
            raise InputError(f"In {instance.name}, operations have a choice of machines. Use jobshop/flexible.")

    def names(self) -> list[str] | None:
        return [instance.name for instance in self.test_set] or None

    def notes(self) -> list[str]:
        return [f"{instance.name}: {note}" for instance in self.test_set for note in instance.notes][:10]

    def default_split(self) -> Literal["test", "train"]:
        """Someone who names instances and asks for an env wants to play those."""
        return "test" if self.file or self.instances else "train"


class JobShopSettings(ShopSettings):
    jobs: int = setting(30, "Jobs in the largest random training shop", ge=1, le=2000)
    machines: int = setting(20, "Machines in the largest random training shop", ge=1, le=200)
    smallest: float = setting(0.5, "Each training shop has from this share of those sizes to all", gt=0, le=1)

    def _built_in(self) -> tuple[Instance, ...]:
        return taillard()
