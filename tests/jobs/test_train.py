import io

import pandas as pd
import pytest
from click.testing import CliRunner

from cellwatch.cli import main
from cellwatch.jobs.runner import NotYet
from cellwatch.jobs.train import train, training_labels
from cellwatch.model import backtest
from cellwatch.store import labels, models
from tests.support import daily_readings, learnable_plant, load


def serving(service):
    with service.store.read() as db:
        return models.serving(db)


def test_a_first_model_serves_and_settles_its_labels(service):
    learnable_plant(service, label_count=60)
    assert train(service).startswith("Model 1 serves. Trained on 60 labels")
    assert serving(service).figures["macro_f1"] > 0.7
    with service.store.read() as db:
        assert training_labels(service, db)["settled"].all()


def test_with_too_few_labels_training_waits_and_says_what_it_needs(service):
    load(service, daily_readings())
    with pytest.raises(NotYet, match="5 more H, 5 more F, 5 more L"):
        train(service)
    assert serving(service) is None


def test_a_careless_import_is_refused_and_the_old_model_goes_on_serving(new_service):
    service = new_service()
    truth = learnable_plant(service, label_count=60)
    train(service)
    with service.store.write() as db:
        labels.append_unseen(db, truth.sample(80, random_state=1).assign(label="H", operator="hasty"))
    assert train(service).startswith("Model 2 was refused")
    assert serving(service).id == 1
    with service.store.read() as db:
        assert training_labels(service, db).query("not settled")["operator"].tolist() == ["hasty"] * 80


def test_a_pinned_model_stays_and_a_damaged_one_does_not_stop_training(new_service):
    service = new_service()
    learnable_plant(service, label_count=60)
    train(service)
    with service.store.write() as db:
        models.serve(db, 1, pinned=True)
        db.execute(models.models.update().values(content=b"damaged"))
    assert train(service).startswith("Model 2 is kept, but a pinned model serves")
    assert serving(service).id == 1


@pytest.fixture
def run_backtest(monkeypatch):
    def run(service):
        monkeypatch.setattr("cellwatch.cli.jobs.open_service", lambda: service)
        monkeypatch.setattr(backtest, "_methods", lambda _: {"temperature rule": backtest._temperature_rule})
        return CliRunner().invoke(main, ["backtest"])

    return run


def test_the_backtest_command_prints_csv(new_service, run_backtest):
    learnable_plant(service := new_service())
    table = pd.read_csv(io.StringIO(run_backtest(service).stdout))
    assert list(table) == ["method", "macro_f1", "lower", "upper", "accuracy", "labels"]
    assert table["macro_f1"].item() > 0.5


def test_the_backtest_command_says_which_labels_it_lacks(new_service, run_backtest):
    result = run_backtest(new_service())
    assert (result.exit_code, result.stdout) == (1, "")
    assert "Error: Too few labels" in result.stderr
