"""Keeps text from running as a formula when a spreadsheet opens our CSV, in a way that can be undone."""

import re

import pyarrow as pa
import pyarrow.compute as pc

_RISKY = r"'*[=+\-@]"
_GUARDED = re.compile(f"'{_RISKY}")


def guard(texts: pa.Array) -> pa.Array:
    """Returns the `texts` with an apostrophe before each one that a spreadsheet would run as a formula."""
    if pc.ascii_ltrim(texts, "'=+-@").equals(texts):  # This mostly settles it, and far sooner.
        return texts
    return pc.replace_substring_regex(texts, f"^({_RISKY})", r"'\1")


def unguard(text: str) -> str:
    """Returns the `text` as it was before `guard`."""
    return text[1:] if _GUARDED.match(text) else text
