"""One experiment, and how it splits users."""

from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Literal

Arm = Literal["control", "active"]
POPULAR = "popular"
"""The control that is the active model's popular list."""


@dataclass(frozen=True)
class Experiment:
    """A split of one target's users.

    Attributes:
        target: The domain whose lists differ between the arms.
        control: `POPULAR`, or the name of the model that answers the control arm.
        share: The chance that a user is in the control arm.
        started: Picks count from this time.
        salt: Makes the split independent of every other experiment's.
    """

    target: str
    control: str
    share: float
    started: datetime
    salt: str = field(repr=False)

    def arm(self, user: str) -> Arm:
        """Returns the arm of any `user` id.

        It is a hash, so every process agrees and nothing is stored of them.
        """
        draw = int.from_bytes(blake2b(f"{self.salt} {user}".encode(), digest_size=8).digest())
        return "control" if draw < self.share * 2**64 else "active"
