"""The benchmark's own arithmetic, and that its scores come from labels that training never saw."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from models.papers import clcf, ranks
from models.papers.__main__ import main
from models.tables import hide_labels, load_table, stratified_folds

SCORES = pd.DataFrame({"a": [0.9, 0.8, 0.7, 0.5], "b": [0.8, 0.7, 0.6, 0.6], "c": [0.1, 0.2, 0.3, 0.4]})


def test_friedmans_statistic_follows_from_the_mean_ranks():
    # 12·4 / (3·4) · (1.25² + 1.75² + 3² - 3·4²/4) = 6.5, and with 2 degrees of freedom p = exp(-6.5 / 2).
    assert ranks.mean_ranks(SCORES).tolist() == [1.25, 1.75, 3]
    assert ranks.friedman(SCORES) == pytest.approx((6.5, np.exp(-3.25)))


def test_the_critical_difference_matches_the_printed_tables():
    # q is 2.569 for four methods, and 2.569 · √(4·5 / (6·14)) = 1.2535.
    assert ranks.critical_difference(n_tables=14, n_methods=4) == pytest.approx(1.2535, abs=1e-3)


def test_a_bar_joins_each_longest_run_of_methods_that_do_not_differ():
    assert ranks.cliques(pd.Series([1.0, 1.5, 2.0, 2.8, 5.0]), difference=1) == [(1.0, 2.0), (2.0, 2.8)]


def test_a_real_class_of_minus_one_is_not_taken_for_the_marker(tmp_path):
    (tmp_path / "signs.csv").write_text("x,label\n1,-1\n2,1\n", encoding="utf-8")
    assert sorted(load_table(tmp_path / "signs.csv").y) == [0, 1]


def test_hiding_labels_leaves_some_of_each_class():
    given = hide_labels(np.repeat([0, 1], [40, 2]), 0.1, np.random.default_rng(0))
    assert np.bincount(given + 1).tolist() == [37, 4, 1]


def test_each_row_is_tested_once_and_never_while_trained_on():
    folds = stratified_folds(np.repeat([0, 1], [20, 2]), 5)
    assert (sum(test for _, test in folds) == 1).all()
    assert not any((train & test).any() for train, test in folds)


def test_on_coin_flips_only_the_papers_scoring_finds_that_cleaning_helps(tmp_path, monkeypatch):
    monkeypatch.setattr(clcf, "FILTERS", ["svm"])
    monkeypatch.setattr(clcf, "RUNS", 1)
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(200, 2))).assign(label=rng.integers(2, size=200)).to_csv(tmp_path / "coin.csv")
    scores = pd.DataFrame(clcf.measure(tmp_path)).query("method == 'svm, relabel'").groupby("scoring")["accuracy"]
    assert scores.mean()["paper"] > 85
    assert scores.mean()["untouched"] < 62


def test_an_empty_folder_is_refused_at_once(tmp_path):
    result = CliRunner().invoke(main, [str(tmp_path)])
    assert (result.exit_code, "no CSV file" in result.output) == (1, True)
