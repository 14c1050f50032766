"""The models of the study, with the grids of Kenny et al. (2022), section 3.2."""

from __future__ import annotations

from typing import NamedTuple

from ..penalties import (
    CompositeMCP,
    ElasticNet,
    GroupLasso,
    HLikelihood,
    Lasso,
    PCLasso,
    Penalty,
    SparseGroupLasso,
)


class Model(NamedTuple):
    """A row of the table: the penalties among which cross-validation chooses."""

    name: str
    penalties: list[Penalty]
    parameter: str = ""  # the one that the table shows beside λ

    def describe(self, chosen: Penalty) -> str:
        """Write the chosen value of the parameter, if there is one."""
        return self.parameter and f"{self.parameter}={getattr(chosen, self.parameter):g}"


_L1_RATIOS = (0.95, 0.8, 0.6, 0.4, 0.2, 0.05)
_RATIOS = (0.95, 0.9, 0.75, 0.5, 0.25, 0.1)
_SHAPES = (0, 0.5, 0.8)

_PC_LASSO = Model("pc-lasso", [PCLasso(ratio) for ratio in _RATIOS], "ratio")
_SPARSE_GROUP = Model("sparse-group-lasso", [SparseGroupLasso(r) for r in _L1_RATIOS], "l1_ratio")

UNGROUPED = (
    Model("lasso", [Lasso()]),
    Model("elastic-net", [ElasticNet(ratio) for ratio in _L1_RATIOS], "l1_ratio"),
    _PC_LASSO,
)
CLUSTERED = (
    Model("group-lasso", [GroupLasso(orthonormalize=True)]),
    _SPARSE_GROUP,
    Model("composite-mcp", [CompositeMCP(gamma=30)], "gamma"),
    _PC_LASSO,
)
# Plain norms throughout: once orthonormalised, large gene sets cannot be told apart.
PATHWAY = (
    Model("group-lasso", [GroupLasso(orthonormalize=False)]),
    _SPARSE_GROUP,
    Model("h-likelihood", [HLikelihood(shape) for shape in _SHAPES], "shape"),
    Model("h-likelihood-bilevel", [HLikelihood(shape, True) for shape in _SHAPES], "shape"),
)
NAMES = list(dict.fromkeys(model.name for model in (*UNGROUPED, *CLUSTERED, *PATHWAY)))
