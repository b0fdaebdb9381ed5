import pytest

from cellwatch.model.training import train
from tests.model.plants import labels_of, plant


@pytest.fixture(scope="session")
def readings():
    return plant()


@pytest.fixture(scope="session")
def labels(readings):
    return labels_of(readings, 150)


@pytest.fixture(scope="session")
def trained(readings, labels):
    return train([readings], labels)


@pytest.fixture(scope="session")
def model(trained):
    return trained.model
