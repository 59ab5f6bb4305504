"""`cdlcca import`."""

from pathlib import Path

from cdlcca.terminal import say


def import_ratings(domain: str, files: list[Path]) -> None:
    """Add ratings to a domain, and make the domain if it is new."""
    from cdlcca_store import Store
    from cdlcca_store.importing import import_file

    with Store() as store:
        for path in files:
            tally = import_file(store, domain, path)
            say(f"{tally.added:,} added, {tally.changed:,} changed, {tally.ignored:,} ignored.")
