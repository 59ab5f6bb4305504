"""Says how a table was read, for the user to check."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from cdlcca_store.errors import counted, quoted
from cdlcca_store.files.table import BadRows, Table

_UNUSED_SHOWN = 12


@dataclass(frozen=True)
class Understanding:
    """How one file or folder was read. As text, it is the lines that an import prints.

    Attributes:
        name: The file, the folder or "the table".
        table: Its format and layout.
        rows: How many good rows it has.
        skipped: Its bad rows.
        attributes: In a table of items, each attribute's type in words.
    """

    name: str
    table: Table
    rows: int
    skipped: BadRows
    attributes: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        layout = self.table.layout
        places = {role: layout.label(position) for role, position in layout.positions.items()}
        places |= {role: fixed.origin for role, fixed in layout.fixed.items()}
        roles = ", ".join(f"{role.name} = {place}" for role, place in places.items() if not role.is_attribute)
        lines = [f"Read {counted(self.rows, 'row')} from {self.name} ({self.table.form}): {roles}."]
        if self.attributes:
            types = (f"{quoted(name)} is {kind}" for name, kind in self.attributes.items())
            lines.append(f"Attributes: {'; '.join(types)}.")
        if unused := [layout.label(position) for position in layout.unused()]:
            more = ", …" if len(unused) > _UNUSED_SHOWN else ""
            lines.append(f"Not used: {', '.join(unused[:_UNUSED_SHOWN])}{more}.")
        if count := self.skipped.count:
            first = "" if count == len(self.skipped.first) else ", starting with"
            lines += [f"Skipped {counted(count, 'bad row')}{first}:", self.skipped.listing(self.table.unit)]
        return "\n".join(lines)
