"""Replicas that share nothing but PostgreSQL and a bucket, here on moto's S3 server."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import boto3
import pytest

from cdlcca_store import Settings, Store, UnavailableError
from cdlcca_trainer.refreshing.refresher import Refresher
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support import dated
from tests.support.servers import free_port, is_listening, wait_for
from tests.support.service import keyed, open_store, serving
from tests.support.tastes import plant


@pytest.fixture(scope="module")
def s3():
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield from moto_server(monkeypatch)


@pytest.fixture
def bucket(s3):
    bucket = s3.create_bucket(Bucket="shop")
    yield bucket
    bucket.objects.delete()
    bucket.delete()


def moto_server(monkeypatch):
    port = free_port()
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)  # a developer's own account must stay out of reach
    for name, value in {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "none",
        "AWS_SECRET_ACCESS_KEY": "none",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_MAX_ATTEMPTS": "1",
        "no_proxy": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(lambda: is_listening(port), 120)
            s3 = boto3.Session().resource("s3")
            yield s3
            s3.meta.client.close()
        finally:
            server.kill()


def test_models_reach_a_replica_through_a_bucket(bucket, postgres, tmp_path):
    def stored_models():
        return {each.key.split("/")[1] for each in bucket.objects.all()}

    with postgres.empty_database() as url:
        shared = {"database_url": url, "models_url": "s3://shop/models"}
        trainer, replica = keyed(tmp_path / "trainer", **shared), keyed(tmp_path / "replica", **shared)
        with open_store(trainer) as store:
            plant(store)
        trainer("train", "--target", "music")
        with serving(replica, workers=2) as api:
            first = api.model()
            assert stored_models() == {first}
            assert not (trainer.folder / "home/models").exists()

            (second,) = api.retrain(target="music")["models"]
            (third,) = api.retrain(target="music")["models"]
            wait_for(lambda: {api.model() for _ in range(8)} == {third})
            assert api("POST /admin/models/prune", {"keep": 1}) == {"removed": [first]}
            assert stored_models() == {second, third}

            bucket.Object(f"models/{second}/manifest.json").delete()
            assert "manifest" in keyed(tmp_path / "new", **shared).refusal("models", "activate", second)

        lost = keyed(tmp_path / "lost", **shared | {"models_url": "s3://no-such-bucket"})
        assert "object store" in lost.refusal("train", "--target", "book")


def test_revisions_reach_a_replica_through_a_bucket_and_windows_stay_there(bucket, postgres, tmp_path):
    def stored():
        return {each.key.split("/")[1] for each in bucket.objects.all()}

    with postgres.empty_database() as url, ExitStack() as stack:
        one, other, replica = (
            stack.enter_context(
                Store(Settings(home=tmp_path / name, database_url=url, models_url="s3://shop/models"))
            )
            for name in ("one", "other", "replica")
        )
        dated.fill(one)
        train(one, TrainingRequest(("music",)))
        shop = dated.Shop(replica)
        for worker, item in zip((one, other, one), "abc", strict=True):
            shop.hit(item, count=60)
            Refresher(worker).run()
            assert item in shop.top()
            record = shop.record
            assert (stored(), record.state.users) == ({record.name, *record.state.folders}, 60)
        copies = {path.name for path in (tmp_path / "replica/model-copies").glob("[!.]*")}
        assert copies == {record.name, *record.state.parts.values()}
        assert not list(tmp_path.rglob("*window*"))


def write(folder):
    for part in "ab":
        (folder / part).write_text(part)


@pytest.fixture
def registry(bucket, tmp_path):
    """With the models `old` and `new`, of two files each."""
    with Store(Settings(home=tmp_path, models_url="s3://shop/models")) as store:
        for name in ("old", "new"):
            store.registry.publish(name, store.domains.put("music", None), [], {}, write)
        yield store.registry


def test_files_that_may_not_be_deleted_are_reported_and_remembered(bucket, registry, tmp_path):
    denial = {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:DeleteObject",
        "Resource": "arn:aws:s3:::shop/*",
    }
    bucket.Policy().put(Policy=json.dumps({"Version": "2012-10-17", "Statement": [denial]}))
    with pytest.raises(UnavailableError, match="files of old are still there"):
        registry.prune(1)
    with Store(Settings(home=tmp_path)) as store:
        registry.publish("newest", store.domains.get("music"), [], {}, write)
    bucket.Policy().delete()
    assert registry.prune(5) == ["old"]
    assert {each.key.split("/")[1] for each in bucket.objects.all()} == {"new", "newest"}


@pytest.mark.parametrize("lost", ["a", "ab"])
def test_files_that_are_put_back_are_found_at_once(bucket, registry, lost):
    for part in lost:
        bucket.Object(f"models/new/{part}").delete()
    assert not (registry.folder("new") / "a").exists()
    if lost == "a":
        registry.note_damage("new", "A file is missing.")
    for part in lost:
        bucket.put_object(Key=f"models/new/{part}", Body=part.encode())
    assert [path.read_text() for path in sorted(registry.folder("new").iterdir())] == ["a", "b"]


def test_an_unknown_kind_of_url_is_named(deploy, tmp_path):
    cdlcca = deploy(tmp_path)
    cdlcca.env["CDLCCA_MODELS_URL"] = "s4://shop/models"
    assert "CDLCCA_MODELS_URL" in cdlcca.refusal("serve", "--port", free_port())
