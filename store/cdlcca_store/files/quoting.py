"""Makes sure that delimited text is well quoted before Arrow sees it.

Arrow is lenient: a quote that never closes takes the following rows into one field, without a word.
"""

import re
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.files.table import Fault
from cdlcca_store.files.text import MAX_LINE_BYTES

_RECORDS_AT_ONCE = 1000  # bounds the memory that `re` keeps for backtracking


@dataclass
class Settled:
    data: bytes
    """Whole, well-quoted records, on the lines that they came from."""
    rest: bytes = b""
    """The start of a record whose quoted field goes on in the next block."""
    faults: list[Fault] = field(default_factory=list)


class Quoting:
    def __init__(self, separator: bytes, *, is_optional: bool) -> None:
        """Where quoting `is_optional`, as between tabs, a quote that does not fit the rules is plain text."""
        self.separator = separator
        sep = b"\\x%02x" % ord(separator)
        inside = rb'[^"]*(?:""[^"]*)*'
        if (
            is_optional
        ):  # a field with both line breaks and separators is really rows between two stray quotes
            inside = rb'(?:[^"\n]*(?:""[^"\n]*)*|[^"\n%b]*(?:""[^"\n%b]*)*\n[^"%b]*(?:""[^"%b]*)*)' % (
                (sep,) * 4
            )
        bare = rb' *(?:[^" \n%b][^\n%b]*)?' % (sep, sep)
        one = rb'(?:"%b"|%b)' % (inside, bare)
        record, end = rb"%b(?:%b%b)*\n" % (one, sep, one), rb"(?=[\n%b])" % sep
        self._whole = (rb"\A(?:%b[\n%b])*\z" % (one, sep)).decode()
        self._field = re.compile(rb"(%b)[\n%b]" % (one, sep))
        self._record = re.compile(record)
        self._records = re.compile(rb"(?:%b){1,%d}" % (record, _RECORDS_AT_ONCE))
        self._unclosed = re.compile(rb' *"%b\Z' % inside)
        self._loose = re.compile(
            rb' *"(?P<padded>%b)" *%b| *"(?P<escaped>[^"\\\n]*(?:\\.[^"\\\n]*)*)" *%b|(?P<bare>%b)%b'
            % (inside, end, end, rb"[^\n%b]*" % sep if is_optional else bare, end)
        )

    def settle(self, data: bytes, first_line: int, *, is_last: bool) -> Settled:
        """Mends loose quoting, and blanks each line that is past mending."""
        if b'"' not in data or pc.match_substring_regex(pa.array([data]), self._whole)[0].as_py():
            return Settled(data)
        parts: list[bytes] = []
        faults: list[Fault] = []
        position, line = 0, first_line
        while position < len(data):
            if sound := self._records.match(data, position):
                part, end = sound[0], sound.end()
            else:
                may_go_on = not is_last and len(data) - position <= MAX_LINE_BYTES
                mended = self._mend(data, position, may_go_on)
                if mended is None:
                    break
                part, end = mended
                if not part:
                    faults.append(
                        Fault(line, "A quote opens a field, and does not close at the field's end.")
                    )
            parts.append(part or b"\n")
            position, line = end, line + parts[-1].count(b"\n")
        return Settled(b"".join(parts), data[position:], faults)

    def records(self, settled: bytes) -> list[bytes]:
        """Each with its line feed."""
        return self._record.findall(settled) if b'"' in settled else settled.splitlines(keepends=True)

    def fields(self, record: bytes) -> list[bytes]:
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
            text = loose["padded"] or (
                loose["bare"] or (loose["escaped"] or b"").replace(b'\\"', b'"')
            ).replace(b'"', b'""')
            fields.append(b'"%b"' % text)
            position = loose.end() + 1
            if data[loose.end()] == ord("\n"):
                return self.separator.join(fields) + b"\n", position
        return None
