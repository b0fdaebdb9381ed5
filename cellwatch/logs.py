"""Progress and messages go to standard error."""

import logging


def log_to_stderr(level: int | str) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("cellwatch").setLevel(level)
