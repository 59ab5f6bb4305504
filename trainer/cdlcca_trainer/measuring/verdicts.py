"""The one set of words for what a measurement shows."""

from collections.abc import Mapping
from typing import Any, Literal

from cdlcca_trainer.measuring.metrics import FEW_USERS

Verdict = Literal[
    "helps", "helps ratings only", "no help", "no signal", "worse than popularity", "too few to tell"
]

WORTH_HAVING = 0.1  # A lift in NDCG. An interval that reaches this far has not ruled one out.

# A fit on fewer users learns so little that finding no lift says nothing of the source.
_USERS_TO_RULE_OUT = 200


def verdict(users: int, lift: Mapping[str, Any] | None, error_change: Mapping[str, Any] | None) -> Verdict:
    """Returns what a model is worth beside its baseline.

    Args:
        users: How many users were measured.
        lift: The interval of the relative change in NDCG@10, if it could be measured.
        error_change: The same for the error of predicted ratings.
    """
    if users < FEW_USERS:
        return "too few to tell"
    if lift and lift["low"] > 0:
        return "helps"
    if lift and lift["high"] < 0:
        return "worse than popularity"
    ruled_out = lift and lift["high"] < WORTH_HAVING and users >= _USERS_TO_RULE_OUT
    if not ruled_out:
        return "too few to tell"
    return "helps ratings only" if error_change and error_change["high"] < 0 else "no help"
