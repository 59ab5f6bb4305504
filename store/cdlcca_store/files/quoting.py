"""Makes sure that delimited text is well quoted before Arrow sees it.

Arrow is lenient: a quote that never closes takes the following rows into one field, without a word.
"""

import re
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdlcca_store.files.table import Fault
from cdlcca_store.files.text import MAX_LINE_BYTES

_BROKEN = "A quote opens a field, and does not close at the field's end or within 1 MiB."
_RECORDS_AT_ONCE = 100  # bounds the memory that `re` keeps for backtracking


@dataclass
class Settled:
    """A block of delimited text after its quoting has been checked, with the `faults` that were found."""

    data: bytes
    """Whole, well-quoted records, on the lines that they came from."""
    rest: bytes = b""
    """The start of a record whose quoted field goes on in the next block."""
    faults: list[Fault] = field(default_factory=list)


class Quoting:
    """Checks and repairs the quotes of text whose fields are parted by one separator."""

    def __init__(self, separator: bytes, *, is_optional: bool) -> None:
        """Where quoting `is_optional`, as between tabs, a quote that does not fit the rules is plain text."""
        self.separator = separator
        sep = f"\\x{ord(separator):02x}"
        inside = _quoted_text()
        if is_optional:  # a field with both line breaks and separators is rows between two stray quotes
            inside = "(?:{}|{}\n{})".format(*map(_quoted_text, ["\n", "\n" + sep, sep]))
        bare = f' *(?:[^" \n{sep}][^\n{sep}]*)?'
        strict = f'(?:"{inside}"|{bare})'
        # Arrow's RE2 checks a whole block at once. It never backtracks, so it has no possessive `*+`.
        self._whole = rf"\A(?:{strict}[\n{sep}])*\z".replace("*+", "*")
        self._field = _compile(f"({strict})[\n{sep}]")
        self._records = _compile(f"(?:{strict}(?:{sep}{strict})*\n){{1,{_RECORDS_AT_ONCE}}}")
        self._quoted = _compile(f'"(?<![^\n{sep}]"){_quoted_text()}"')
        self._unclosed = _compile(rf' *"{inside}\Z')
        loose_forms = [
            f' *"(?P<padded>{inside})" *',
            r' *"(?P<escaped>[^"\\\n]*+(?:\\.[^"\\\n]*+)*)" *',  # \" for a quote, as MySQL writes it
            f"(?P<bare>[^\n{sep}]*)" if is_optional else f"(?P<bare>{bare})",
        ]
        self._loose = _compile(f"(?:{'|'.join(loose_forms)})(?=[\n{sep}])")

    def settle(self, data: bytes, first_line: int, *, is_last: bool) -> Settled:
        """Repairs loose quoting in a block, and blanks each line that cannot be repaired.

        Args:
            data: Whole lines of text.
            first_line: The number of its first line in the file.
            is_last: Whether the file ends here, so that an open quote cannot close in the next block.

        Returns:
            The well-quoted records, any unfinished one, and the faults.
        """
        if b'"' not in data or pc.match_substring_regex(pa.array([data]), self._whole)[0].as_py():
            return Settled(data)
        parts: list[bytes] = []
        faults: list[Fault] = []
        position, line = 0, first_line
        while position < len(data):
            quote = data.find(b'"', position)
            end = data.rfind(b"\n", position, len(data) if quote < 0 else quote) + 1
            if end:  # lines with no quote
                part = data[position:end]
            elif sound := self._records.match(data, position):
                part, end = sound[0], sound.end()
            else:
                may_go_on = not is_last and len(data) - position <= MAX_LINE_BYTES
                mended = self._mend(data, position, may_go_on)
                if mended is None:
                    break
                part, end = mended
                if not part:
                    faults.append(Fault(line, _BROKEN))
            parts.append(part or b"\n")
            position, line = end, line + parts[-1].count(b"\n")
        return Settled(b"".join(parts), data[position:], faults)

    def marks(self, settled: bytes, character: bytes) -> NDArray[np.intp]:
        """Returns the offsets at which `character` stands outside quotes in the `settled` text."""
        places = np.flatnonzero(np.frombuffer(settled, np.uint8) == ord(character))
        edges = np.fromiter(
            (edge for match in self._quoted.finditer(settled) for edge in match.span()), np.intp
        )
        return places.compress(np.searchsorted(edges, places, side="right") % 2 == 0)

    def fields(self, record: bytes) -> list[bytes]:
        """Returns the fields of one well-quoted `record`, without their quotes."""
        if b'"' not in record:
            return record[:-1].split(self.separator)
        found = self._field.findall(record)
        return [text[1:-1].replace(b'""', b'"') if text.startswith(b'"') else text for text in found]

    def _mend(self, data: bytes, start: int, may_go_on: bool) -> tuple[bytes, int] | None:
        """One record in strict quoting and where it ends. It is empty if broken, and None if unfinished."""
        fields, position = [], start
        while not (may_go_on and self._unclosed.match(data, position)):
            loose = self._loose.match(data, position)
            if loose is None:
                return b"", data.index(b"\n", start) + 1
            literal = loose["bare"] or (loose["escaped"] or b"").replace(b'\\"', b'"')
            fields.append(b'"%b"' % (loose["padded"] or literal.replace(b'"', b'""')))
            position = loose.end() + 1
            if data[loose.end()] == ord("\n"):
                return self.separator.join(fields) + b"\n", position
        return None


def _quoted_text(without: str = "") -> str:
    """What may stand between a field's quotes: anything, with its own quotes doubled."""
    return f'[^"{without}]*+(?:""[^"{without}]*+)*'


def _compile(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())
