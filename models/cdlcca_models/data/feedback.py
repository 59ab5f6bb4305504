"""What a domain's ratings and events mean: which are dislikes, and how much each event counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.data.events import EventTally, tally_events
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.kernels.arrays import Mask, Vector
from cdlcca_models.kernels.rows import Rows

_DISLIKED_SHARE = 0.3  # of the scale, from its bottom


@dataclass(frozen=True)
class Feedback:
    """How a domain's entries are read. A model keeps what held when it was trained.

    Attributes:
        dislike_limit: The highest rating that is a dislike, or None if no rating is one.
        event_weights: Each event's weight by its code, or None in a domain with no events. Code 0 stands for
            no event, and its weight is not read.
    """

    dislike_limit: float | None = None
    event_weights: Vector | None = None

    @classmethod
    def of(
        cls, scale: tuple[float, float] | None, counts: bool = False, event_weights: Vector | None = None
    ) -> Self:
        """Returns the feedback of a domain.

        Args:
            scale: Its lowest and highest rating, if it has any.
            counts: Whether the ratings are counts, such as plays, which hold no dislikes.
            event_weights: As the attribute. Weights of no event but code 0 are the same as None.
        """
        limit = None
        if scale and scale[0] < scale[1] and not counts:
            limit = float(np.float32(scale[0] + _DISLIKED_SHARE * (scale[1] - scale[0])))
        return cls(limit, event_weights if event_weights is not None and len(event_weights) > 1 else None)

    def disliked(self, ratings: Rows) -> Mask:
        """Returns a mask that says which entries of the collapsed `ratings` are dislikes."""
        low = ratings.values <= np.float32(-np.inf if self.dislike_limit is None else self.dislike_limit)
        strengths = Interactions.of(ratings).strengths
        return low if strengths is None else low | (strengths < 0)

    def tally(self, ratings: Rows) -> EventTally | None:
        """Sums up each user's events of each item, or gives None for `ratings` that need no collapsing."""
        given = Interactions.of(ratings)
        if given.strengths is not None or (given.events is None and self.event_weights is None):
            return None
        return tally_events(given, self.event_weights)

    def collapse(self, ratings: Rows) -> Interactions:
        """Returns the `ratings` with one entry for each user and item that counts.

        Doing it twice changes nothing.
        """
        tally = self.tally(ratings)
        return Interactions.of(ratings) if tally is None else tally.counted().pairs

    def left_out(self, ratings: Rows, tally: EventTally | None, include_seen: bool) -> Rows:
        """Returns the items that lists leave out.

        Args:
            ratings: The users' entries in the target.
            tally: What `tally` gives for them.
            include_seen: Whether to leave out only the dislikes.
        """
        pairs = ratings if tally is None else tally.pairs
        if include_seen:
            return Rows.where(pairs, self.disliked(pairs))
        return pairs if tally is None else Rows.where(pairs, tally.taken)
