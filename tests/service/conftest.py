from tests.support.service import api, deploy, trained_backup  # noqa: F401
