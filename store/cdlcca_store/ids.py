"""What an id, a stored text and a domain's name may be. HTTP and files obey the same rules."""

import re

from cdlcca_store.errors import InvalidError, quoted

MAX_ID_LENGTH = 256
DOMAIN_NAME = re.compile(r"[a-z0-9_-]{1,64}")

_SPACES = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_CONTROL_OR_SURROGATE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def clean_id(value: object, what: str = "id") -> str:
    """Returns the id `value` as it is stored, or raises an `InvalidError` that calls it `what`.

    The message never repeats the id, since it may be logged.
    """
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise InvalidError(f"The {what} must be text or a whole number.")
    text = value.strip(_SPACES)
    if not text:
        raise InvalidError(f"The {what} is empty.")
    if len(text) > MAX_ID_LENGTH:
        raise InvalidError(f"The {what} is longer than {MAX_ID_LENGTH} characters.")
    if not text.isprintable() and _CONTROL_OR_SURROGATE.search(text):
        raise InvalidError(f"The {what} holds a control character or broken Unicode.")
    return text


def check_text(text: str, what: str, limit: int) -> str:
    """Returns the `text` if both databases can hold it and it has at most `limit` characters.

    `what` names it in the message.
    """
    if len(text) > limit:
        raise InvalidError(f"The {what} is longer than {limit:,} characters, which is the limit.")
    if _UNSTORABLE.search(text):
        raise InvalidError(f"The {what} holds a NUL character or broken Unicode.")
    return text


def check_domain_name(name: str) -> str:
    """Returns `name` if it can name a domain, and otherwise raises `InvalidError`."""
    if not DOMAIN_NAME.fullmatch(name):
        raise InvalidError(f"{quoted(name)} cannot name a domain: use 1 to 64 of a-z, 0-9, _ and -.")
    return name
