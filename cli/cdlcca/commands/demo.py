"""`cdlcca demo`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from cdlcca.commands.keys import key_lines
from cdlcca.commands.serve import run_service
from cdlcca.commands.train import train_and_tell
from cdlcca.terminal import say

if TYPE_CHECKING:
    from cdlcca_store import Settings, Store

_USERS = 3000
_FOLDER_PREFIX = "cdlcca-demo-"


def demo(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="PORT")] = 8000,
    keys: Annotated[
        bool, typer.Option("--keys", help="Print the keys of the demo that runs on the port.")
    ] = False,
) -> None:
    """Make synthetic ratings, train, and serve. Your own data is not touched."""
    if keys:
        print(_keys_of_running_demo(port))
        return
    say(f"Training on a year of synthetic ratings of books, music and films by {_USERS:,} users.")
    with trained_demo(port, _USERS) as (settings, tour):
        run_service(settings, port=port, on_ready=lambda: print(tour, flush=True))


@contextmanager
def trained_demo(port: int, users: int) -> Iterator[tuple["Settings", str]]:
    """Fills and trains a store in a temporary folder, which lasts as long as the context.

    Args:
        port: Where it is going to be served.
        users: How many people to make up.

    Yields:
        The store's settings, and the text that shows a newcomer around.
    """
    from cdlcca_store import Settings, Store
    from cdlcca_trainer.demo.shop import fill
    from cdlcca_trainer.request import TrainingRequest

    with tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX) as folder:
        # Only the keys come from the environment, which may name a real database.
        given = Settings.from_environment()
        settings = Settings.model_construct(
            home=Path(folder), api_key=given.api_key, admin_key=given.admin_key
        )
        with Store(settings) as store:
            fill(store, users, dated=True)
            train_and_tell(store, TrainingRequest())
            # Nobody but its owner can enter the folder.
            Path(folder, f"keys-{port}").write_text(key_lines(store.keys()))
            tour = _tour(store, f"http://127.0.0.1:{port}")
        yield settings, tour


def _keys_of_running_demo(port: int) -> str:
    from cdlcca_store import NotFoundError

    files = Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*/keys-{port}")
    if not (own := [file for file in files if file.stat().st_uid == os.getuid()]):
        raise NotFoundError(f"No demo of yours is running on port {port}. Give its --port, or start one.")
    return max(own, key=os.path.getmtime).read_text()  # a demo that was killed leaves its folder behind


def _tour(store: "Store", address: str) -> str:
    books, music = (store.ratings.users(store.domains.get(name)) for name in ("book", "music"))
    reader, keys = min(set(books) - set(music)), store.keys()
    curl = f"curl -H 'Authorization: Bearer {keys.api[0]}'"
    noir = ", ".join(f'{{"domain": "book", "item": "book-{number}", "rating": 5}}' for number in (1, 9, 49))
    return f"""
The demo is ready. Its data is synthetic, and goes when you press Ctrl-C.

Music for a user who has rated books and no music:
  {curl} '{address}/recommend?user={reader}&target=music&k=3'

Music for a visitor who likes three noir books:
  {curl} -H 'Content-Type: application/json' {address}/recommend \\
    -d '{{"target": "music", "k": 3, "ratings": [{noir}]}}'

Every route, with examples: {address}/docs
The admin key: {keys.admin[0]}

Open the console, rate a few books, and watch the music change:
  {address}/#key={quote(keys.admin[0], safe="")}"""
