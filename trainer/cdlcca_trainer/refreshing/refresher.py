"""One refresh: each model in use goes on from its checkpoint, and a change of scores becomes a revision."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cdlcca_inference.loading import LoadedModel
from cdlcca_inference.served import ServedRecommender
from cdlcca_models import Model
from cdlcca_models.format.files import contents_checksum
from cdlcca_models.format.layout import write_live, write_text
from cdlcca_models.recommending import Catalogue
from cdlcca_models.trends import Window, refresh
from cdlcca_store import ModelRecord, Store, times
from cdlcca_store.freshness import behind, checkpoint
from cdlcca_store.refresh_state import Checkpoint, RefreshState
from cdlcca_trainer.jobs.tasks import Ending
from cdlcca_trainer.progress import Progress, silently
from cdlcca_trainer.refreshing import windows
from cdlcca_trainer.refreshing.feed import Feed
from cdlcca_trainer.texts import refresh_text


@dataclass(frozen=True)
class RefreshOutcome:
    """What a refresh did for one model.

    Attributes:
        record: The model, in the state in which the refresh left it.
        changed: Whether its scores changed.
        failure: Why it was left as it was, or None if nothing went wrong.
    """

    record: ModelRecord
    changed: bool = False
    failure: Ending | None = None


class Refresher:
    """Refreshes a store's models. It keeps them loaded, and holds nothing that another process would lack.

    Args:
        store: The store.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._registry, self._refreshes = store, store.registry, store.registry.refreshes
        self._loaded: dict[str, LoadedModel] = {}

    def run(self, progress: Progress = silently) -> list[RefreshOutcome]:
        """Brings every model in use up to date, and tells `progress`. One that fails stops no other."""
        with self._refreshes.lock(partial(progress, "Waiting for another refresh", 0)):
            records, feed = self._registry.in_use(), Feed(self._store)
            outcomes, due = (
                {each.name: RefreshOutcome(each) for each in records},
                behind(self._store, records),
            )
            self._loaded = {name: each for name, each in self._loaded.items() if name in outcomes}
            for done, record in enumerate(due):
                progress(f"Refreshing {record.target}", done / len(due))
                outcomes[record.name] = self._attempt(record, feed)
            self._refreshes.clear([each.name for each in self._registry.in_use()])
        self._registry.keep_copies(self._registry.all())
        return sorted(outcomes.values(), key=lambda each: each.record.target)

    def _attempt(self, record: ModelRecord, feed: Feed) -> RefreshOutcome:
        assert record.state
        try:
            after = self._advance(record, record.state, feed)
            self._refreshes.commit(record.name, record.state, after)
        except Exception as error:
            failure = Ending.of(error)
            self._refreshes.note_failure(record.name, record.state, str(failure.error))
            return RefreshOutcome(record, failure=failure)
        return RefreshOutcome(replace(record, state=after), after.revision != record.state.revision)

    def _advance(self, record: ModelRecord, before: RefreshState, feed: Feed) -> RefreshState:
        """Writes the files of the state that follows `before`. They count only once it is committed."""
        assert record.trained
        began, read_before = times.now(), feed.users_read
        now, loaded = checkpoint(self._store).of([*record.sources, record.target]), self._load(record)
        served = ServedRecommender(loaded, Catalogue(), self._store.domains.all())
        salt, kept = before.salt or windows.new_salt(), self._kept_window(before, now, loaded.model)
        if kept:
            window, cursor = feed.catch_up(served, kept, salt, before.checkpoint.cursor)
        if not kept or window.depleted:
            # A new item's raters may be missing among the latest, but all have changed since the training.
            start = feed.latest(served, salt) if loaded.model.follows_time else Window.empty()
            window, cursor = feed.catch_up(served, start, salt, record.trained.checkpoint.cursor)

        after = replace(before, checkpoint=replace(now, cursor=cursor), salt=salt, damaged=False, error=None)
        moved = not (kept and windows.same(kept, window))
        if moved or before.window is None:
            after = replace(after, window=windows.keep(self._store, window))
        model, broken = refresh_text(self._store, loaded.model), before.damaged or bool(loaded.trouble)
        if rewritten := model is not loaded.model or (broken and "text" in before.parts):
            after = self._with_text(model, after)
        if moved or broken or rewritten:
            after = self._revise(refresh(model, window), after, even_if_same=broken or rewritten)
        seconds, users = (times.now() - began) / times.SECOND, feed.users_read - read_before
        return replace(after, refreshed=began, attempted=began, seconds=seconds, users=users)

    def _load(self, record: ModelRecord) -> LoadedModel:
        held = self._loaded.get(record.name)
        loaded = held.revised(record) if held and held.intact() else LoadedModel(self._store, record)
        self._loaded[record.name] = loaded
        return loaded

    def _kept_window(self, state: RefreshState, now: Checkpoint, model: Model) -> Window | None:
        """None if it must be built afresh: it is lost or damaged, or a domain was deleted or rescaled."""
        if state.checkpoint.domains != now.domains:
            return None
        if state.window is None:  # With no trends, it holds only what has come since the training.
            return None if model.follows_time else Window.empty()
        with suppress(FileNotFoundError, ValueError):
            return windows.unpack(self._registry.files.get(state.window))
        return None

    def _with_text(self, model: Model, state: RefreshState) -> RefreshState:
        """Text is a part of its own, since it may be large and changes far less often than the trends."""
        parts = {kind: name for kind, name in state.parts.items() if kind != "text"}
        if model.text:
            parts["text"] = self._refreshes.new_folder("text")
            self._registry.files.add(parts["text"], lambda folder: write_text(model, folder, {}))
        return replace(state, parts=parts)

    def _revise(self, model: Model, state: RefreshState, *, even_if_same: bool) -> RefreshState:
        name, checksums = self._refreshes.new_folder("live"), []

        def write(folder: Path) -> None:
            write_live(model, folder, {})
            checksums.append(contents_checksum(folder))

        self._registry.files.add(name, write)
        if checksums == [state.checksum] and not even_if_same:
            return state
        revision, parts = self._refreshes.next_revision(model.name), state.parts | {"live": name}
        return replace(state, revision=revision, parts=parts, checksum=checksums[0], as_of=model.as_of)
