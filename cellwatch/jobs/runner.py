"""Running a job under a lease, in a child process that can be ended."""

import gc
import logging
import multiprocessing
import os
import pkgutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from multiprocessing.connection import Connection as Pipe
from typing import Any, NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from cellwatch.config import Config
from cellwatch.errors import CellwatchError, describe
from cellwatch.jobs.service import Service
from cellwatch.language.messages import Message
from cellwatch.logs import log_to_stderr
from cellwatch.store import runs

HEARTBEAT_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    function: str  # takes the service, and returns a sentence on what it did; named, so that only the child imports it
    time_limit: timedelta
    yields: bool = False  # leaves the processor to the pages and the sync


JOBS = {
    "sync": Job("cellwatch.jobs.sync:sync", timedelta(hours=1)),
    "score": Job("cellwatch.jobs.score:score", timedelta(hours=1), yields=True),
    "alert": Job("cellwatch.jobs.alert:alert", timedelta(minutes=10)),
    "train": Job("cellwatch.jobs.train:train", timedelta(hours=1), yields=True),
    "backup": Job("cellwatch.jobs.backup:nightly_backup", timedelta(hours=2), yields=True),
}


class Result(NamedTuple):
    outcome: runs.Outcome
    message: str


class NotYet(CellwatchError):
    """The job lacks something that time will bring. Its run is recorded as waiting, not as failed."""


def run_job(
    service: Service,
    name: str,
    started_by: str,
    *,
    only_if: Callable[[Connection], bool] = lambda db: True,
    stop: threading.Event | None = None,
    alone: bool = False,
    **options: Any,
) -> Result | None:
    """None if the job is already running, here or on another host, or `only_if` no longer holds.

    `alone` promises that this process has no other thread, and no connection in use.
    """
    with service.store.write() as db:
        run_id = runs.claim(db, name, started_by, socket.gethostname()) if only_if(db) else None
    if run_id is None:
        return None
    result = Result("failed", Message("It was interrupted."))
    try:
        result = _supervise(service, JOBS[name], run_id, options, stop or threading.Event(), alone)
    except Exception as error:
        result = Result("failed", describe(error))
    finally:
        _record(service, run_id, result)
    return result


def run_when_free(service: Service, name: str, started_by: str, **options: Any) -> Result:
    if (result := run_job(service, name, started_by, **options)) is None:
        log.info("Waiting for the %s that is already running.", name)
    while result is None:
        time.sleep(1)
        result = run_job(service, name, started_by, **options)
    return result


def _supervise(
    service: Service, job: Job, run_id: int, options: dict[str, Any], stop: threading.Event, alone: bool
) -> Result:
    context: Any = multiprocessing.get_context("spawn")
    if alone and sys.platform == "linux":  # a fork need not import again, but must inherit no thread or connection
        service.store.close()
        context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)
    level = logging.getLogger("cellwatch").getEffectiveLevel()
    child = context.Process(target=_work, args=(service.config, job, run_id, options, sender, level))
    child.start()
    sender.close()
    try:
        return _await_result(service, job, run_id, results, stop)
    except EOFError:
        child.join()
        return Result("failed", Message("Its process died (exit code %(code)s).", code=child.exitcode))
    finally:
        child.kill()
        child.join()
        results.close()


def _await_result(service: Service, job: Job, run_id: int, results: Pipe, stop: threading.Event) -> Result:
    started = renewed = time.monotonic()
    while not results.poll(0.5):
        if stop.is_set():
            return Result("failed", Message("It was interrupted, because its worker was stopped."))
        if time.monotonic() - started > job.time_limit.total_seconds():
            return Result("failed", Message("It was ended after its time limit of %(limit)s.", limit=job.time_limit))
        if time.monotonic() - renewed > HEARTBEAT_SECONDS:
            with service.store.write() as db:
                runs.renew(db, run_id)
            renewed = time.monotonic()
    return results.recv()


def _record(service: Service, run_id: int, result: Result) -> None:
    try:
        with service.store.write() as db:
            runs.finish(db, run_id, *result)
    except DBAPIError as error:  # the lease runs out, and the next claim records the run as lost
        log.warning("The run's outcome could not be recorded. %s", describe(error))


def _work(config: Config, job: Job, run_id: int, options: dict[str, Any], results: Pipe, log_level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends this process
    threading.Thread(target=_die_with_parent, daemon=True).start()
    log_to_stderr(log_level)
    gc.set_threshold(100_000)  # imports and rows make many objects, and little garbage
    if job.yields and hasattr(os, "nice"):
        os.nice(10)
    try:
        service = Service.open(config)
        leased = replace(service, store=service.store.guarded_by(partial(runs.renew, run_id=run_id)))
        result = Result("succeeded", pkgutil.resolve_name(job.function)(leased, **options))
        service.store.close()
    except NotYet as lack:
        result = Result("waiting", lack.message)
    except Exception as error:
        log.debug("The job failed.", exc_info=True)
        result = Result("failed", describe(error))
    results.send(result)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
