import numpy as np
import pytest

from cellwatch.learn import flexcon_rules as rules


def history(*rounds):
    predictions = rules.Predictions(np.array(rounds[0]))
    for probabilities in rounds[1:]:
        predictions.add(np.array(probabilities))
    return predictions


@pytest.mark.parametrize(
    ("threshold", "accuracy", "expected"),
    [
        (0.9, 0.95, 0.85),
        (0.9, 0.71, 0.85),  # exactly mp + e
        (0.9, 0.705, 0.9),
        (0.9, 0.695, 0.9),
        (0.9, 0.69, 0.95),  # exactly mp - e
        (0.95, 0.2, 1.0),
        (0.97, 0.2, 0.97),  # would pass 1
        (0.05, 0.95, 0.05),  # would reach 0
    ],
)
def test_equation_1_moves_the_threshold_against_the_accuracy(threshold, accuracy, expected):
    assert rules.next_threshold(threshold, accuracy, baseline=0.7, change_rate=0.05, tolerance=0.01) == expected


@pytest.mark.parametrize("rule", range(4))
def test_the_first_rule_that_selects_any_row_applies(rule):
    # At 0.9, row i meets rule i and no earlier one.
    first = [[0.95, 0.05], [0.95, 0.05], [0.95, 0.05], [0.6, 0.4]]
    current = [[0.92, 0.08], [0.6, 0.4], [0.08, 0.92], [0.08, 0.92]]
    chosen, threshold = rules.select(rules.by_first_and_current(history(first[rule:], current[rule:]), "c1s"), 0.9)
    assert (chosen.tolist(), threshold) == ([0], 0.9)


def test_c2_has_no_fourth_rule_so_its_threshold_drops_to_the_weaker_model():
    proposal = rules.by_first_and_current(history([[0.6, 0.4]], [[0.08, 0.92]]), "c2")
    assert rules.select(proposal, 0.9)[1] == 0.6


@pytest.mark.parametrize(("variant", "label"), [("c2", 0), ("c1v", 1), ("c1s", 2)])
def test_each_variant_settles_a_disagreement_in_its_own_way(variant, label):
    # Votes are 1, 2, 1, and the sums 0.6, 1.1, 2.3.
    predictions = history([[0.6, 0, 0.4]], [[0, 0.55, 0.45]], [[0, 0.55, 0.45]], [[0, 0, 1.0]])
    assert rules.by_first_and_current(predictions, variant).labels.tolist() == [label]


def test_tied_votes_go_to_the_more_confident_class():
    assert rules.by_first_and_current(history([[0.6, 0.4]], [[0.1, 0.9]]), "c1v").labels.tolist() == [1]


def test_quotas_restore_the_given_shares():
    # 60/40 of 20 rows is 12 and 8, of which 9 and 1 are there.
    assert rules.class_quotas(given=np.array([6, 4]), added=np.array([9, 1]), n_new=10).tolist() == [3, 7]


def test_a_class_fills_its_quota_with_its_most_confident_rows():
    proposal = rules.by_current_model(history([[0.7, 0.3], [0.9, 0.1], [0.4, 0.6], [0.8, 0.2]]))
    assert rules.select_by_class(proposal, np.array([2, 5])).tolist() == [1, 3, 2]
