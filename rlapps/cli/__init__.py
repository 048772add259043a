"""The `rlapps` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import gc
import signal
import sys

from ..errors import InputError, JobError
from .commands import app


def main() -> None:
    """Exit codes: 0 done, 1 a job failed, 2 bad input, 130 interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(50_000)  # most objects here are the libraries', and never garbage
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except JobError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f" {error.filename}" if error.filename else ""
        advice = "Finished jobs are kept: mend that and give the same command again."
        sys.exit(f"Error: cannot write{where}: {error.strerror or error}. {advice}")
    finally:
        gc.freeze()  # or Python would go through them all before it exits
