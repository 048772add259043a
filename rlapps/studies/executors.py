"""Where jobs run: in this machine's processes, or on a Dask cluster. Either way, each is in a process of its own."""

import contextlib
import socket
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from ..errors import InputError, JobError
from .jobs import Job, Outcome, run_job
from .provenance import cores, package_source
from .study import Study
from .worker import STARTED_AHEAD, Worker

Submit = Callable[[Job, Callable[[float], None]], Future[Outcome]]


class WorkerPool:
    """Keeps workers between jobs, as starting one takes a second or two."""

    def __init__(self, on_compile: Callable[[], None] = lambda: None, started: Sequence[Worker] = ()) -> None:
        self._on_compile = on_compile
        self._idle, self._all = list(started), list(started)
        self._closed = False

    def run(self, job: Job, time_limit: float, on_progress: Callable[[float], None]) -> Outcome:
        try:
            worker = self._idle.pop()
        except IndexError:
            self._all.append(worker := Worker())
        worker.on_compile = self._on_compile
        if self._closed:
            worker.stop()
        try:
            return worker.call(run_job, job, time_limit, on_progress)
        finally:
            if worker.alive:
                self._idle.append(worker)

    def close(self) -> None:
        self._closed = True
        for worker in self._all:
            worker.process.kill()
        for worker in self._idle:
            worker.stop()


def open_executor(
    study: Study, on_compile: Callable[[], None] = lambda: None
) -> contextlib.AbstractContextManager[Submit]:
    if study.cluster:
        return _cluster(study.cluster, study.time_limit)
    started = [STARTED_AHEAD.pop()] if STARTED_AHEAD else []
    return _local(WorkerPool(on_compile, started), study.workers, study.time_limit)


@contextlib.contextmanager
def _local(pool: WorkerPool, workers: int | None, time_limit: float) -> Iterator[Submit]:
    threads = ThreadPoolExecutor(workers or cores())
    try:
        yield lambda job, on_progress: threads.submit(pool.run, job, time_limit, on_progress)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        pool.close()
        threads.shutdown()


@contextlib.contextmanager
def _cluster(address: str, time_limit: float) -> Iterator[Submit]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError("--cluster needs Dask: install rlapps with the extra 'cluster'.") from None
    try:
        # Asked first, as a client that finds nobody there takes half a minute to give up, and prints tracebacks.
        socket.create_connection(get_address_host_port(address), timeout=10).close()
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        executor, source = client.get_executor(pure=False), package_source("rlapps")
        yield lambda job, _: executor.submit(_run_remotely, replace(job, checkpoint=None), time_limit, source)


_REMOTE_POOL = WorkerPool()


def _run_remotely(job: Job, time_limit: float, source: str) -> Outcome:
    if source != package_source("rlapps"):
        raise JobError("The cluster's worker has another version of rlapps. Install the same one everywhere.")
    return _REMOTE_POOL.run(job, time_limit, lambda fraction: None)
