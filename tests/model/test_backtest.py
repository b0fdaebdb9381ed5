import numpy as np
import pandas as pd
import pytest

from cellwatch.model import backtest as module
from cellwatch.model.backtest import TooShortToBacktest, backtest
from cellwatch.model.features import seconds
from tests.model.plants import day, labels_of


def test_every_method_is_compared_on_the_same_later_labels(readings, labels, monkeypatch):
    monkeypatch.setattr(module, "UNLABELLED_ROWS", 110)
    table = backtest([readings], labels).set_index("method")
    assert list(table.index) == ["default", "as published", "flexcon-ce", "forest", "temperature rule"]
    assert table["labels"].between(80, 90).all()
    assert (table["lower"] < table["macro_f1"]).all()
    assert (table["macro_f1"] < table["upper"]).all()
    assert (table.loc[["default", "temperature rule"], "macro_f1"] > 0.7).all()


def test_a_method_knows_no_label_or_reading_of_the_period_that_it_foretells(readings, labels, monkeypatch):
    periods = []

    def spy(known, later, _seed):
        periods.append((known, len(later)))
        return np.ones(len(later), int)

    monkeypatch.setattr(module, "_methods", lambda _: {"spy": spy})
    backtest([readings], labels)
    times = np.sort(seconds(labels["time"]))
    assert [len(known.labels) + count for known, count in periods][-1] == len(labels)
    assert all(known.newest < times[len(known.labels)] for known, _ in periods)


def test_labels_of_one_day_cannot_be_backtested(readings):
    one_day = labels_of(readings[readings["time"] == day(50)], 30, label=pd.Series(list("HFL") * 10))
    with pytest.raises(TooShortToBacktest, match="later readings"):
        backtest([readings], one_day)
