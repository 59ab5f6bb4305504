"""The text of the items that the estimator has been told of, as a model reads it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from cdlcca.estimator.ids import Vocabulary
from cdlcca_models.text import TextReader, Texts
from cdlcca_models.text.describing import redescribe
from cdlcca_models.trends import refresh
from cdlcca_store.attributes import text_values
from cdlcca_trainer.fitting.fit import Fitted

_BATCH = 20_000  # items


def text_reader(
    vocabularies: Mapping[str, Vocabulary], before: Mapping[str, Vocabulary] | None = None
) -> TextReader:
    """Reads the texts in the `vocabularies` that differ from those `before`, by default all of them."""

    def read(domain: str) -> Iterator[Texts]:
        now, earlier = vocabularies[domain], before[domain].fields if before else {}
        found = (
            (code, *text)
            for code, name in enumerate(now.names)
            if now.fields.get(name) is not earlier.get(name)
            and (text := _text(now.fields[name])) != _text(earlier.get(name, {}))
        )
        while batch := list(islice(found, _BATCH)):
            codes, titles, labels, descriptions = zip(*batch, strict=True)
            yield Texts(np.array(codes, np.int32), titles, labels, descriptions)

    return read


def with_texts(fitted: Fitted, before: Mapping[str, Vocabulary], now: Mapping[str, Vocabulary]) -> Fitted:
    """Returns what was `fitted`, after its items' texts have changed from those `before` to those `now`."""
    changed = text_reader(now, before)
    if not any(any(changed(domain)) for domain in fitted.model.domains):
        return fitted
    model = redescribe(fitted.model, text_reader(now), changed)
    return replace(fitted, model=refresh(model, fitted.window) if fitted.window else model)


def _text(fields: Mapping[str, Any]) -> tuple[str | None, list[str], str | None]:
    labels = [*(fields.get("categories") or ()), *text_values(fields.get("attributes", {}))]
    return fields.get("title"), labels, fields.get("description")
