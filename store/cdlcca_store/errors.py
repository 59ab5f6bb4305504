"""Failures that people can act on. The text of each is a whole sentence, fit to show as it is."""


class StoreError(Exception):
    """The base of the store's errors. The command prints one as a message, and HTTP gives it a status."""


class NotFoundError(StoreError):
    """No such domain, item, job, model or file."""


class InvalidError(StoreError, ValueError):
    """A value, file or setting breaks a rule. As a `ValueError`, it also works in Pydantic validators."""


class ConflictError(StoreError):
    """The request is well formed, but what is stored does not allow it."""


class UnavailableError(StoreError):
    """The database or the disk cannot do its work now; the same request may succeed later."""


def quoted(value: object, limit: int = 60) -> str:
    """Returns `value` quoted for a message, cut to `limit` characters and with control characters escaped."""
    if isinstance(value, str) and len(value) > limit:
        value = value[:limit] + "…"
    return repr(value)


def counted(count: int, noun: str) -> str:
    """Returns the `count` followed by the `noun`, in the plural where needed, as in `1,200 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
