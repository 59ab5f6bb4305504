from dataclasses import replace

import pytest

from cdlcca_models.fitted_terms import fit_parts
from cdlcca_models.settings import FitSettings
from cdlcca_models.weights import Gains
from tests.support.matrices import domain, synthetic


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
    parts = fit_parts(sources, target, FitSettings(components=16, own_components=24))
    return replace(parts.model(Gains.default(2, half_trust=2.0)), name="music-1")
