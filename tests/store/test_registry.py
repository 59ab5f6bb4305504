import pytest

from cdlcca_store import ConflictError, InvalidError, NotFoundError, Scale


@pytest.fixture
def publish(store):
    book, music = (store.domains.put(name, Scale(1, 5)) for name in ("book", "music"))

    def publish(name, write=lambda folder: (folder / "weights").write_text("1"), target=music):
        return store.registry.publish(name, target, [book], {"gain": 1.5}, write)

    return publish


def test_a_published_model_waits_to_be_activated(store, publish):
    record = publish("first")
    assert (record.target, record.sources, record.metrics) == ("music", ["book"], {"gain": 1.5})
    assert (store.registry.folder("first") / "weights").read_text() == "1"
    assert store.registry.active() == {}
    before = store.revision()
    assert store.registry.promote("first")
    assert store.registry.active()["music"].name == "first"
    assert store.revision() != before


def test_a_failed_write_leaves_nothing(store, publish):
    def fail(folder):
        (folder / "half").write_text("1")
        raise OSError("No space left")

    with pytest.raises(OSError, match="No space"):
        publish("broken", fail)
    assert store.registry.all() == []
    assert list(store.registry.folder("broken").parent.iterdir()) == []


def test_training_does_not_replace_a_pinned_model(store, publish):
    publish("old"), publish("new")
    store.registry.activate("old", pin=True)
    assert not store.registry.promote("new")
    store.registry.activate("old")
    assert store.registry.promote("new")
    assert [(model.name, model.active) for model in store.registry.all()] == [("new", True), ("old", False)]


def test_pruning_keeps_the_newest_and_the_active(store, publish):
    for name in "abcd":
        publish(name)
    store.registry.activate("a")
    assert store.registry.prune(keep=2) == ["b"]
    assert sorted(path.name for path in store.registry.folder("a").parent.iterdir()) == ["a", "c", "d"]


def test_a_model_of_a_deleted_domain_is_refused(store, publish):
    store.domains.delete("music")
    store.domains.put("music", Scale(1, 5))
    with pytest.raises(ConflictError, match="deleted"):
        publish("late")


def test_names_are_checked(store, publish):
    publish("taken")
    with pytest.raises(ConflictError):
        publish("taken")
    with pytest.raises(InvalidError):
        publish("../outside")
    with pytest.raises(NotFoundError):
        store.registry.activate("a\0b")
