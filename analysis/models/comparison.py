"""The paper's Tables 2 and 3: every model and baseline on the same rows and the same folds."""

from dataclasses import dataclass

import numpy as np

from analysis.inference.clustered import Estimate
from analysis.models.meta_features import MetaFeature, compare_meta_features
from analysis.models.rated import rated_views
from analysis.models.validation import Folds
from analysis.sample.options import Options
from analysis.sample.selection import Sample

PROPOSED = "ordinal_min"
MAP_STARS = np.linspace(1, 5, 17)


@dataclass(frozen=True)
class Score:
    """`against_proposed` is this model's error minus that of the ordinal model with min."""

    mae: Estimate
    exact: float
    one_star: float
    more: float
    against_proposed: Estimate


@dataclass(frozen=True)
class Models:
    """`by_view` is the paper's way. `mlp_map` is indexed [qos][interest] in quarter stars."""

    n: int
    participants: int
    repeats: int
    by_view: dict[str, Score]
    by_participant: dict[str, Score] | None
    meta_features: dict[str, MetaFeature]
    mlp_map: list[list[float]]

    @property
    def scores(self) -> dict[str, Score]:
        """By participant, unless the data does not say who gave which rating."""
        return self.by_participant or self.by_view


def compare_models(sample: Sample, row_set: str, options: Options) -> Models:
    rated = rated_views(sample, row_set)
    # scikit-learn is slow to import, and a small pilot never gets this far.
    from sklearn import config_context

    from analysis.models.learners import LEARNERS

    def scores(folds: Folds) -> dict[str, Score]:
        # Checking the same few stars and settings is much of the cost of such small fits.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            errors = {name: folds.test(learner) for name, learner in LEARNERS.items()}
        proposed = errors[PROPOSED].by_participant
        return {
            name: Score(e.mae, e.exact, e.one_star, e.more, e.by_participant.minus(proposed))
            for name, e in errors.items()
        }

    by_view, grouped = (
        Folds(rated, grouped=grouped, repeats=options.repeats, seed=options.seed)
        for grouped in (False, True)
    )
    known = sample.participants_known
    qos, interest = np.meshgrid(MAP_STARS, MAP_STARS, indexing="ij")
    surface = LEARNERS["mlp"](rated.counts)(qos.ravel(), interest.ravel()).reshape(qos.shape)
    return Models(
        n=len(rated.cells),
        participants=rated.people,
        repeats=by_view.repeats,
        by_view=scores(by_view),
        by_participant=scores(grouped) if known else None,
        meta_features=compare_meta_features(grouped if known else by_view),
        mlp_map=surface.round(3).tolist(),
    )
