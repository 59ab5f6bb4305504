"""`cdlcca demo`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from cdlcca.commands.serve import run_service
from cdlcca.commands.train import train_and_tell
from cdlcca.terminal import say

if TYPE_CHECKING:
    from cdlcca_store import Store

_USERS = 3000


def demo(port: Annotated[int, typer.Option(min=1, max=65535, metavar="PORT")] = 8000) -> None:
    """Make synthetic ratings, train, and serve. Your own data is not touched."""
    say(f"Training on a year of synthetic ratings of books, music and films by {_USERS:,} users.")

    from cdlcca_store import Settings, Store
    from cdlcca_trainer.demo.shop import fill
    from cdlcca_trainer.request import Request

    with tempfile.TemporaryDirectory(prefix="cdlcca-demo-") as folder:
        # Only the keys come from the environment, which may name a real database.
        given = Settings.from_environment()
        settings = Settings.model_construct(
            home=Path(folder), api_key=given.api_key, admin_key=given.admin_key
        )
        with Store(settings) as store:
            fill(store, _USERS, dated=True)
            train_and_tell(store, Request())
            tour = _tour(store, f"http://127.0.0.1:{port}")
        run_service(settings, port=port, on_ready=lambda: print(tour, flush=True))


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
