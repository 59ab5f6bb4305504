"""`cdlcca export`."""

from functools import partial

from cdlcca.commands.flags import Out
from cdlcca.terminal import progress, say


def export(
    domain: str,
    out: Out = None,
) -> None:
    """Write a domain's ratings as CSV or Parquet."""
    from cdlcca_store import Store
    from cdlcca_store.exporting import export_ratings

    with Store() as store:
        if out is None:  # a bar would tangle with the rows
            export_ratings(store, domain, None)
            return
        with progress() as advance:
            count = export_ratings(store, domain, out, partial(advance, f"Exporting {domain}"))
    say(f"Wrote {count:,} rows to {out}.")
