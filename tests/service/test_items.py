"""Items' descriptions and attributes, through the client and over HTTP."""

import numpy as np
import pytest

from cdlcca import ApiError, Client
from cdlcca_store import Settings
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here


@pytest.fixture
def client(embedded):
    embedded.domains.put("shop", None)
    with (
        serving_here(Settings(home=embedded.settings.home, admin_key=ADMIN_KEY)) as api,
        Client(f"http://127.0.0.1:{api.port}", ADMIN_KEY, trust_env=False) as client,
    ):
        yield client


def test_attributes_keep_their_types_and_a_bad_one_is_named(client):
    mug = {"domain": "shop", "item": "mug"}
    attributes = {"zip": "007", "stock": np.int64(3), "price": 4.5, "used": True, "region": ["EU"], "old": 1}
    client.update_items(mug | {"description": "Blue.", "attributes": attributes})
    client.update_items(mug | {"attributes": {"OLD": None}})
    (item,) = client.items("shop")
    assert item.description == "Blue."
    assert repr(item.attributes) == "{'zip': '007', 'stock': 3, 'price': 4.5, 'used': True, 'region': ['EU']}"
    with pytest.raises(ApiError, match="'size' must be text") as refusal:
        client.update_items(mug | {"attributes": {"size": {"eu": 40}}})
    assert refusal.value.status == 422
