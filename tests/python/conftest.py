import pytest

from cdlcca import CDLCCA
from tests.python.frames import BOOKS, MUSIC, SMALL
from tests.support.service import deploy, trained_backup  # noqa: F401


@pytest.fixture(scope="session")
def model():
    return CDLCCA(**SMALL).fit(BOOKS, MUSIC)
