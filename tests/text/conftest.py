import pytest

from cdlcca_models.settings import FitSettings
from cdlcca_trainer.fitting.fit import fit
from tests.text.shop import planted_domains, reader, titles

SETTINGS = FitSettings(components=8, own_components=8)


@pytest.fixture(scope="package")
def domains():
    return planted_domains()


@pytest.fixture(scope="package")
def plain(domains):
    """A model that was trained before any item had text."""
    return fit(domains[:1], domains[1], SETTINGS).model


@pytest.fixture(scope="package")
def described(domains):
    return fit(domains[:1], domains[1], SETTINGS, texts=reader(music=titles())).model
