"""New readings while the demo runs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle

import numpy as np
import pandas as pd
from sqlalchemy.exc import DBAPIError

from cellwatch.demo.historian import HistorianFile, remeasured
from cellwatch.errors import describe
from cellwatch.store.tables import utc_now

PAUSE_SECONDS = 15
STOPS_PER_ROUND = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Feed:
    """Goes round the potline, and measures the cells as they are on the present simulated day."""

    historian: HistorianFile
    days_ahead: pd.DataFrame  # the reports of today and of the days to come
    random: np.random.Generator

    def measure(self, stop: int) -> None:
        now, times = pd.Timestamp(utc_now()).floor("s"), self.days_ahead["time"]
        today = self.days_ahead[times == times[times <= now].max()]
        reports = today.iloc[np.array_split(np.arange(len(today)), STOPS_PER_ROUND)[stop]]
        if len(reports):
            self.historian.append(remeasured(reports, self.random).assign(time=now))
            log.info("Simulated new readings of cells %s to %s.", *reports["cell"].iloc[[0, -1]])

    @contextmanager
    def running(self) -> Iterator[None]:
        ended = threading.Event()
        thread = threading.Thread(target=self._go_round, args=(ended,))
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _go_round(self, ended: threading.Event) -> None:
        stops = cycle(range(STOPS_PER_ROUND))
        while not ended.is_set():
            try:
                self.measure(next(stops))
            except (DBAPIError, pd.errors.DatabaseError) as error:  # a long sync can keep the file locked
                log.warning("The historian took no readings this time. %s", describe(error))
            ended.wait(PAUSE_SECONDS)
