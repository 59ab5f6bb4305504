"""`cdlcca keys`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cdlcca.terminal import say

if TYPE_CHECKING:
    from cdlcca_store.keys import Keys


def keys(
    new: Annotated[
        Literal["api", "admin"] | None,
        typer.Option(help="Replace this generated key. The service takes the new one when it restarts."),
    ] = None,
) -> None:
    """Print the API key and the admin key, as NAME=VALUE lines."""
    from cdlcca_store import ConflictError, Store
    from cdlcca_store.keys import ROLES, given_keys, is_retired, issue_key

    with Store() as store:
        settings = store.settings
        if new and given_keys(settings, new):
            raise ConflictError(f"CDLCCA_{new.upper()}_KEY is set, so no generated key would be in force.")
        for role in ROLES:
            if role == new or (not given_keys(settings, role) and is_retired(store.database, role)):
                issue_key(store.database, role)
                say(f"Issued a new key, for a service that starts without CDLCCA_{role.upper()}_KEY.")
        found, empty = store.keys(), not store.domains.all()
    if settings.api_key or settings.admin_key:
        say("A key that is set in this environment is printed in place of the database's own.")
    if empty and not settings.database_url:
        say(
            f"The store in {settings.home} is empty. If the service runs from another folder, run this there."
        )
    print(key_lines(found))


def key_lines(found: "Keys") -> str:
    """The keys that were `found`, as a NAME=VALUE line for each role."""
    return f"CDLCCA_API_KEY={','.join(found.api)}\nCDLCCA_ADMIN_KEY={','.join(found.admin)}"
