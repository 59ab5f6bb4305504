from tests.support.service import deploy, trained_backup  # noqa: F401
