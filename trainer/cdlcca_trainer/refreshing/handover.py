"""What a training leaves for the refreshes that follow it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cdlcca_models.trends import Window
from cdlcca_store import Store, UnavailableError, user_digest
from cdlcca_trainer.measuring.latest import user_numbers
from cdlcca_trainer.refreshing import windows


def promote(store: Store, name: str, window: Window | None, users: Sequence[str] | None) -> bool:
    """Activates a new model as `Registry.promote` does, and spares its first refresh a read of the store.

    Args:
        store: Whose registry the model is in.
        name: The model's name.
        window: The window that it was trained with, if it has trends.
        users: The ids of the users that it was trained on, by number. None if they stayed on a cluster.

    Returns:
        Whether it was activated.
    """
    registry = store.registry
    if window is None or users is None:
        return registry.promote(name)
    salt, digests = (
        windows.new_salt(),
        (user_digest(users[each]) for each in user_numbers(window.raters).tolist()),
    )
    window = window.rekeyed(windows.raters_of(digests, salt))
    with registry.refreshes.lock():  # or a refresh might begin to build the window that is here already
        if not registry.promote(name):
            return False
        with suppress(OSError, UnavailableError):  # the first refresh then builds it
            if state := registry.get(name).state:
                registry.refreshes.commit(
                    name, state, replace(state, window=windows.keep(store, window), salt=salt)
                )
    return True
