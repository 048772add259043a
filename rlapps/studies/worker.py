"""Runs calls in a child process, so that one that hangs or crashes can be killed, and fails alone.

`multiprocessing` will not do: it runs the user's script again in each child, and a Dask worker may not use it.
"""

import contextlib
import errno
import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import cloudpickle

from ..errors import InputError, JobError
from ..inputs.code import describe_error

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
# Left alone, glibc hands each update's freed tensors back to the system, and a training spends up to a fifth of its
# time on getting those pages again.
KEEP_PAGES = {
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_threshold={2**25}:glibc.malloc.trim_threshold={2**28}:glibc.malloc.hugetlb=1"
}
GC_THRESHOLD = 50_000  # at Python's 700, a SimPy model spends a tenth of its time looking for garbage
# Our own path comes first, so that the child imports what we would.
START = "import sys; sys.path[:] = sys.argv[1:]; from rlapps.studies.worker import serve; serve()"


class Worker:
    def __init__(self, environment: Mapping[str, str] = {}) -> None:
        self.on_compile: Callable[[], None] = lambda: None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", START, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**KEEP_PAGES, **os.environ, **ONE_THREAD, **environment},
            start_new_session=True,  # Ctrl-C is for us to handle
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def call(
        self, function: Callable[..., Any], argument: Any, time_limit: float, on_progress: Callable[[float], None]
    ) -> Any:
        """Returns `function(argument, on_progress)`, or raises `JobError`."""
        assert self.process.stdin and self.process.stdout
        try:
            request = cloudpickle.dumps((function, argument))
        except (TypeError, pickle.PicklingError) as error:
            raise JobError(f"It cannot be sent to a worker process: {error}.") from None
        listeners: dict[str, Callable[..., None]] = {"progress": on_progress, "compiling": self.on_compile}
        timer = threading.Timer(time_limit, self.process.kill)
        timer.daemon, deadline = True, time.monotonic() + time_limit
        timer.start()
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            while (message := pickle.load(self.process.stdout))[0] in listeners:
                listeners[message[0]](*message[1:])
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            self.stop()
            if time.monotonic() >= deadline:
                raise JobError(
                    f"It ran past the time limit of {time_limit:g} s (--time-limit), and was stopped."
                ) from None
            raise JobError(f"Its process died with the code {self.process.returncode}.") from None
        finally:
            timer.cancel()
        if message[0] == "result":
            return message[1]
        raise message[1]

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout):
            with contextlib.suppress(OSError):
                pipe.close()  # type: ignore[union-attr]


# A command starts one at once, to load its libraries while the study is planned.
STARTED_AHEAD: list[Worker] = []


def serve() -> None:
    """The child's side."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a model prints must not get into the pipe
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    last_report = 0.0

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            os._exit(1)  # the parent is gone, perhaps killed

    def send(*message: Any) -> None:
        sys.stdout.flush()
        try:
            outgoing.write(pickle.dumps(message))  # in one piece, as any thread may be compiling
            outgoing.flush()
        except BrokenPipeError:
            os._exit(1)

    def report(fraction: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > 0.2:
            last_report = time.monotonic()
            send("progress", fraction)

    gc.set_threshold(GC_THRESHOLD)
    threading.Thread(target=listen, daemon=True).start()
    # Imported here, as a parent starts its first worker before it loads Numba itself.
    from ..simulators.compiler import warm_up, when_compiling

    warm_up()
    while True:
        try:
            with when_compiling(lambda: send("compiling")):
                function, argument = pickle.loads(requests.get())
                result = function(argument, report)
            send("result", result)
        except (InputError, JobError) as error:
            send("error", JobError(str(error)))
        except Exception as error:
            full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
            send("error", error if full else JobError(describe_error(error)))
