"""`cdlcca keys`."""


def keys() -> None:
    """Print the API key and the admin key, as NAME=VALUE lines."""
    from cdlcca_store import Store

    with Store() as store:
        found = store.keys()
    print(f"CDLCCA_API_KEY={','.join(found.api)}")
    print(f"CDLCCA_ADMIN_KEY={','.join(found.admin)}")
