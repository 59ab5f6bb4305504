"""A folder of data files, as Spark and Hive write one, read as a single table."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from cdlcca_store.errors import InvalidError, counted
from cdlcca_store.files.table import Chunk, EmptyFileError, Part, Table, errors_naming

OpenFile = Callable[[Path, Mapping[str, str]], AbstractContextManager[Table]]
"""Opens a file, given the columns that its folders' names add to it."""

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_NOTES = ("readme", "license", "licence", "manifest", "success")


def open_folder(folder: Path, open_file: OpenFile) -> Table:
    """Returns one table of all the data files in the `folder` and below it, in order of name."""
    if (folder / "_delta_log").is_dir():
        raise InvalidError(
            "A Delta table's folder also holds rows that were deleted. Write it as plain Parquet."
        )
    paths = sorted(
        path for path in folder.rglob("*") if path.is_file() and _is_data(path.relative_to(folder))
    )
    tables = _tables(folder, paths, open_file)
    if (first := next(tables, None)) is None:
        raise InvalidError("The folder has no file with data in it.")

    def parts() -> Iterator[Part]:
        found: tuple[int, Table] | None = first
        while found:
            place, table = found
            name = str(paths[place].relative_to(folder))
            if _shape(table) != _shape(first[1]):
                raise InvalidError(
                    f"{name} has other columns than the files before it. Name the files one by one."
                )
            with errors_naming(name):
                for parse, done in table.parts:
                    yield Part(partial(_named, parse, name), (place + done) / len(paths))
            found = next(tables, None)

    return replace(first[1], form=f"{counted(len(paths), 'file')}; {first[1].form}", parts=parts())


def _tables(folder: Path, paths: list[Path], open_file: OpenFile) -> Iterator[tuple[int, Table]]:
    """Each table with its place among the paths. Its file stays open until the next one is asked for."""
    for place, path in enumerate(paths):
        pairs = (step.partition("=") for step in (folder.name, *path.relative_to(folder).parts[:-1]))
        fixed = {unquote(name): unquote(value).replace(_NO_VALUE, "") for name, mark, value in pairs if mark}
        with (
            errors_naming(path.relative_to(folder)),
            suppress(EmptyFileError),
            open_file(path, fixed) as table,
        ):
            yield place, table


def _is_data(path: Path) -> bool:
    is_marker = any(step.startswith((".", "_", "~$")) and "=" not in step for step in path.parts)
    return not (is_marker or path.suffix in (".crc", ".md") or path.stem.lower() in _NOTES)


def _shape(table: Table) -> object:
    """JSON leaves a key out where it has no values, so its files may differ."""
    layout = table.layout
    roles = {role for role in layout.positions if not role.is_attribute}
    return table.form if table.form == "JSON Lines" else (table.is_delimited, bool(layout.header), roles)


def _named(parse: Callable[[], Chunk], name: str) -> Chunk:
    return replace(parse(), file=name)
