"""What the shops share whose jobs are all known from the start."""

from abc import abstractmethod

from rlapps import Array, Kernel, Metric

from .instance import Instance, Schedule

METRICS = [
    Metric("makespan", "lower", "time units"),
    Metric("gap", "lower", "above the best known", share=True),
    Metric("tardiness", "lower", "time units a job"),
]


class StaticShop(Kernel):
    """Its rewards add up to a constant less the makespan, in units of the mean duration."""

    @abstractmethod
    def instance(self, row: int) -> Instance: ...

    @abstractmethod
    def schedule(self, row: int) -> Schedule:
        """An operation that is not scheduled yet starts at -1."""

    def progress(self, row: int) -> dict[str, Array]:
        table = self.tables(row)["schedule"]
        return {name: column[table["start"] >= 0] for name, column in table.items()}

    def measure(self, row: int) -> dict[str, float]:
        return self.instance(row).metrics(self.schedule(row))

    def tables(self, row: int) -> dict[str, dict[str, Array]]:
        instance, schedule = self.instance(row), self.schedule(row)
        return {"schedule": instance.table(*schedule, instance.ends(schedule))}
