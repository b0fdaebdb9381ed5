"""Progress and messages go to standard error."""

import logging
import sys


def log_to_stderr(level: int | str) -> None:
    logging.basicConfig(format="%(message)s")
    log = logging.getLogger("cellwatch")
    log.setLevel(level)
    # PyMySQL's finalisers fail on a lost connection, and would bury its one-line report under tracebacks.
    sys.unraisablehook = lambda failure: log.debug("A finaliser failed.", exc_info=failure.exc_value)
