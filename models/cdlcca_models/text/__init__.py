"""What items' titles, descriptions and labels add to a model. `describing.py` is the way in."""

from cdlcca_models.text.corpus import TextReader
from cdlcca_models.text.tokens import Texts

__all__ = ["TextReader", "Texts"]
