"""Multi-view discriminant analysis (Kan, Shan, Zhang, Lao and Chen 2012)."""

from dataclasses import dataclass
from typing import Self

from pydantic import NonNegativeFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.multi_view import Views
from pifr.methods.projections import PoseProjections
from pifr.methods.scorers import Cosine
from pifr.numerics.fisher import fisher_directions


@dataclass
class Mvda(PoseProjections, Cosine):
    """Multi-view discriminant analysis (MvDA): a projection for each pose into one shared space.

    The projections maximise Fisher's criterion over all poses together. Subjects may lack some poses.
    Each pose is first reduced to `pca_components`; the shared space has at most `components` dimensions.
    """

    name = "mvda"

    pca_components: PositiveInt = 150
    components: PositiveInt = 40
    ridge: NonNegativeFloat = 0.05

    def fit(self, features: Floats, subjects: Texts, poses: Texts) -> Self:
        views = Views.of(features, subjects, poses, self.pca_components, self.name)
        stacked = fisher_directions(*views.scatters(), self.ridge, min(self.components, len(views.counts) - 1))
        self._keep_projections(views.poses, views.means, views.in_feature_space(views.split(stacked)))
        return self
