"""Made-up attributes and text for items."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_WORDS, _WORDS_A_TOPIC = 200_000, 200


def attributes(count, random):
    """A fifth of the items are out of stock, a third are not sold in the EU, and a few brands are large."""
    return {
        "stock": random.integers(0, 5, count),
        "region": random.choice(["EU|UK", "EU|US", "US"], count),
        "brand": [f"brand {number}" for number in (2000 ** random.random(count)).astype(int)],
    }


def described(items, topics, random):
    """Titles of six words and descriptions of sixty. Half of the words belong to the item's topic."""
    letters = np.random.default_rng(0).integers(97, 123, (_WORDS, 7), np.uint8)
    words = pa.array(letters.view("S7").ravel().astype(str))

    def text(length):
        shape = len(items), length
        common = (_WORDS ** random.random(shape)).astype(int) - 1
        own = _WORDS - 1 - (topics[:, None] * _WORDS_A_TOPIC + random.integers(_WORDS_A_TOPIC, size=shape))
        chosen = words.take(np.where(random.random(shape) < 0.5, own, common).ravel())
        return pc.binary_join(pa.ListArray.from_arrays(np.arange(len(items) + 1) * length, chosen), " ")

    texts = {"title": text(6), "description": text(60), "categories": words.take(topics % 50)}
    return pa.table({"item": items} | texts | attributes(len(items), random))
