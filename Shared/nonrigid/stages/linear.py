"""The rigid and the affine stage."""

from ..optimise.linear_model import LinearModel
from ..pairs.pair import Pair
from .level import Level
from .stage import Estimate


class AffineLevel(Level):
    rigid = False

    def model(self, pair: Pair, estimate: Estimate) -> LinearModel:
        return LinearModel(estimate.affine, pair.domain.centre, pair.scale / 3, self.rigid)


class RigidLevel(AffineLevel):
    rigid = True
