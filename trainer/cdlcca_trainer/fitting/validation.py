"""Cross-validation: fits as few folds as will do, and chooses the weights on their held-out users."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cdlcca_models.blend import BlendWeights
from cdlcca_models.fitted_terms import FittedTerms
from cdlcca_models.kernels.arrays import Positions
from cdlcca_models.terms.term import FitInputs
from cdlcca_trainer.fitting.candidates import CandidateGenerator, CandidateScores
from cdlcca_trainer.fitting.dislike_weights import choose_dislike_weights
from cdlcca_trainer.fitting.ranking_weights import Stacker
from cdlcca_trainer.fitting.rating_weights import choose_rating_weights
from cdlcca_trainer.fitting.signals import Signal, find_signal
from cdlcca_trainer.measuring.report import Report, make_report
from cdlcca_trainer.measuring.splits import Fold
from cdlcca_trainer.progress import Progress, part
from cdlcca_trainer.side_by_side import side_by_side

_TRIED_ALONE = 2  # folds; what they leave in doubt, one more would seldom settle
_ENOUGH_TO_STOP = 200  # users, of each source
# The ranking weights are chosen on so many users of each source, or on as many as show its signal so clearly.
_ENOUGH_TO_WEIGH, _CLEAR_SIGNAL = 500, 12  # users, and standard errors
_RATINGS_A_USER = 2000  # Beside a large fit, more users cost little.


class Validation:
    """What the held-out users of some fitted folds say.

    Args:
        inputs: What the folds were split from.
        folds: The folds. There are none if the users are too few.
        fits: Each fold's fit.
        tuned_on: The users who chose the settings, and so are left out of the report.

    Attributes:
        signals: Each source's signal.
        models: Each fold's model, under the default weights until others are chosen.
    """

    def __init__(
        self,
        inputs: FitInputs,
        folds: Sequence[Fold],
        fits: Sequence[FittedTerms],
        tuned_on: Positions | None,
    ) -> None:
        self.folds, self.fits, self._inputs, self._tuned_on = folds, fits, inputs, tuned_on
        self.models = [each.model(each.default_weights()) for each in fits]
        self.signals = {each.name: find_signal(each.name, self.models, folds) for each in inputs.sources}
        self._weights: BlendWeights | None = None
        self._report: Report | None = None

    def weights(self) -> BlendWeights | None:
        """Returns the weights that the users choose, or None if there are no folds."""
        if self._weights or not self.folds:
            return self._weights
        signals = list(self.signals.values())
        ratings = sum(domain.size for domain in [*self._inputs.sources, self._inputs.target])
        users = max(_ENOUGH_TO_WEIGH, ratings // _RATINGS_A_USER)
        cases = list(zip(self.models, _enough_to_weigh(self.folds, signals, users), strict=True))
        cold = [CandidateGenerator(model, fold.cold) for model, fold in cases]
        warm = [CandidateGenerator(model, fold.warm) for model, fold in cases]
        scores = (list(map(CandidateGenerator.scores, each, self.fits)) for each in (cold, warm))
        weights = Stacker(self.fits[0]).choose(signals, *map(CandidateScores.join, scores))
        weights = choose_rating_weights(weights, self.models, self.folds)
        models = [each.model(weights) for each in self.fits]
        dislikes = choose_dislike_weights(models, cold, warm)
        self.models = [model.with_dislike_weights(dislikes) for model in models]
        self._weights = replace(weights, dislikes=dislikes)
        return self._weights

    def report(self) -> Report:
        """Returns how the folds' models do under the chosen weights."""
        if self._report is None:
            self.weights()
            folds = self.folds
            if self._tuned_on is not None:
                folds = [fold.of_users(np.setdiff1d(fold.cold.users, self._tuned_on)) for fold in folds]
            self._report = make_report(self._inputs.sources, self._inputs.target, self.models, folds)
        return self._report


def cross_validate(
    inputs: FitInputs,
    folds: Sequence[Fold],
    progress: Progress,
    tuned_on: Positions | None,
    *,
    reported: bool,
) -> Validation:
    """Fits one fold, then a second, and then all the others, for as long as something is in doubt.

    No fold starts from another, which saw its held-out users.

    Args:
        inputs: What the folds were split from.
        folds: The folds.
        progress: Is told the stage, and the fraction that is done.
        tuned_on: The users who chose the settings, and so are left out of the report.
        reported: Whether these users' weights and verdicts are the model's last, with no replay to follow.

    Returns:
        The validation on the folds that were fitted.
    """

    def fit(fold: Fold, within: Progress) -> FittedTerms:
        within("Fitting", 0)
        return FittedTerms.fit(
            FitInputs(fold.sources, fold.target, inputs.settings), partial(within, "Fitting")
        )

    fits, domains = list[FittedTerms](), [*inputs.sources, inputs.target]

    def on_first(count: int) -> Validation:
        within = part(progress, *((each / max(len(folds), 1)) ** 0.5 for each in (len(fits), count)))
        fits.extend(side_by_side(fit, folds[len(fits) : count], domains, within))
        return Validation(inputs, folds[:count], fits, tuned_on)

    for count in range(1, min(_TRIED_ALONE + 1, len(folds))):
        validation = on_first(count)
        if _shows_every_signal(validation) and (not reported or _is_clear(validation)):
            return validation
        del validation
    return on_first(len(folds))


def _shows_every_signal(validation: Validation) -> bool:
    return sum(len(fold.cold) for fold in validation.folds) >= _ENOUGH_TO_STOP and all(
        signal.users >= _ENOUGH_TO_STOP and not signal.is_doubtful for signal in validation.signals.values()
    )


def _is_clear(validation: Validation) -> bool:
    """Whether the users are enough to weigh every source, and more could not make any verdict clearer."""
    if any((signal.ranking or 0) < _CLEAR_SIGNAL for signal in validation.signals.values()):
        return False
    report = validation.report()
    cold = [*report["pairs"].values(), report["cold"]] if report["pairs"] else []
    return all(figures["verdict"] == "helps" for figures in [*cold, report["own"], report["warm"]])


def _enough_to_weigh(folds: Sequence[Fold], signals: Sequence[Signal], users: int) -> list[Fold]:
    """The `folds` with about so many `users` of each source, or with more where a signal is weak."""
    shares = [users / max(sum(len(fold.cold) for fold in folds), 1)]
    for signal in signals:
        shares += [
            users / max(signal.users, 1),
            (_CLEAR_SIGNAL / max(signal.ranking or 0, 1)) ** 2,
        ]
    random = np.random.default_rng(0)
    return [fold.of_users(fold.cold.users[random.random(len(fold.cold)) < max(shares)]) for fold in folds]
