"""`cdlcca keys`."""

from cdlcca.terminal import say


def keys() -> None:
    """Print the API key and the admin key, as NAME=VALUE lines."""
    from cdlcca_store import Store

    with Store() as store:
        found, settings, empty = store.keys(), store.settings, not store.domains.all()
    if settings.api_key or settings.admin_key:
        say("A key that is set in this environment is printed in place of the database's own.")
    if empty and not settings.database_url:
        say(
            f"The store in {settings.home} is empty. If the service runs from another folder, run this there."
        )
    print(f"CDLCCA_API_KEY={','.join(found.api)}")
    print(f"CDLCCA_ADMIN_KEY={','.join(found.admin)}")
