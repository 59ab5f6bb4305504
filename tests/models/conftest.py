from dataclasses import replace

import pytest

from cdlcca_models.settings import FitSettings
from tests.support.matrices import domain, synthetic, unweighted_model


@pytest.fixture(scope="package")
def domains():
    """Nobody has rated the last item of music."""
    music = synthetic("music", reach=0.8)
    music[:, -1] = 0
    found = [domain("book", synthetic("book")), domain("click", synthetic("click", reach=0.7), scale=None)]
    return {each.name: each for each in [*found, domain("music", music)]}


@pytest.fixture(scope="package")
def model(domains):
    *sources, target = domains.values()
    settings = FitSettings(components=16, own_components=24, half_trust=2.0)
    return replace(unweighted_model(sources, target, settings), name="music-1")
