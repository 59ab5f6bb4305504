"""What the client raises."""


class ApiError(Exception):
    """A call failed. `detail` names the cause, and `status` is the HTTP status, if there is one."""

    def __init__(self, detail: str, status: int | None = None) -> None:
        super().__init__(detail, status)
        self.detail, self.status = detail, status

    def __str__(self) -> str:
        return self.detail if self.status is None else f"{self.detail} (HTTP {self.status})"


class NoAnswerError(ApiError):
    """The connection failed or timed out. A write may have been stored, and is safe to send again."""


class JobError(ApiError):
    """The job that was waited for failed, or did not end in time."""
