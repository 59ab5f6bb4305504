def listed(store, domain, since=0):
    """The whole items that have changed after the revision `since`."""
    codes = [item.code for part in store.items.changed(domain, since) for item in part]
    return store.items.with_codes(domain, codes)
