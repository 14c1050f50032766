"""The two clustering methods, as small picklable objects that name their backend."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..arrays import Floats, Ints
from ..errors import require_choice
from .backend import load_clustering
from .columns import Columns

LINKAGES = ("complete", "average", "single", "ward")
METRICS = ("correlation", "euclidean")
# The memory that pairwise distances may take, over all workers together.
_MOST_BYTES = 16e9


@dataclass(frozen=True)
class KMeans:
    """k-means by Hartigan's rule."""

    backend: str

    def partition_data(self, columns: Columns, sizes: Sequence[int], seed: int) -> Ints:
        """One row of labels for each k in `sizes`."""
        scores, _ = columns.principal
        # Axes and an order that the data fix, so that the order of X's rows and columns is moot.
        order = np.argsort(np.einsum("ij,ij->i", scores, scores), kind="stable")
        points = scores[order] - np.median(scores, axis=0)  # an outlier drags the mean far away
        labels = load_clustering(self.backend).kmeans(points, sizes, seed, rough=False)
        return labels.take(np.argsort(order), axis=1)

    def partition_draw(self, points: Floats, sizes: Sequence[int], seed: int) -> Ints:
        """The same for a reference draw."""
        return load_clustering(self.backend).kmeans(points, sizes, seed, rough=True)


@dataclass(frozen=True)
class Hierarchical:
    """Agglomerative clustering, as R's hclust and cutree."""

    backend: str
    linkage: str
    metric: str

    def __post_init__(self) -> None:
        require_choice("linkage", self.linkage, LINKAGES)
        require_choice("metric", self.metric, METRICS)
        if self.linkage == "ward" and self.metric != "euclidean":
            raise ValueError(
                "Ward's linkage needs metric='euclidean'; add standardize=True to cluster "
                "by correlation"
            )

    def tree(self, points: Floats) -> Floats:
        """The linkage matrix."""
        if len(points) < 2:
            return np.empty((0, 4))
        trees_at_once(len(points))
        return load_clustering(self.backend).linkage(points, self.linkage, self.metric)

    def partition_data(self, columns: Columns, sizes: Sequence[int], seed: int) -> Ints:
        """One row of labels for each k in `sizes`."""
        return cut_tree(self.tree(columns.points), sizes)

    def partition_draw(self, points: Floats, sizes: Sequence[int], seed: int) -> Ints:
        """The same for a reference draw."""
        return cut_tree(self.tree(points), sizes)


Clusterer: TypeAlias = KMeans | Hierarchical


def trees_at_once(n_points: int) -> int:
    """How many trees of two or more points fit in memory together. Refuses if none does."""
    needed, limit = 8 * n_points**2, _MOST_BYTES
    if hasattr(os, "sysconf"):  # not on Windows
        limit = min(limit, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2)
    if needed > limit:
        raise ValueError(
            f"hierarchical clustering of {n_points:,} columns needs {needed / 1e9:,.1f} GB of "
            f"memory for their distances, and the limit here is {limit / 1e9:.1f} GB. Use "
            "k-means (KMeansGroups), whose memory is linear, or keep the most variable columns"
        )
    return int(limit // needed)


def cut_tree(tree: Floats, sizes: Sequence[int]) -> Ints:
    """Labels 0 to k − 1 after all but the last k − 1 merges, for each of the ascending `sizes`."""
    n = len(tree) + 1
    children = tree[:, :2].astype(np.int64)
    root = np.arange(2 * n - 1)
    labels = np.empty((len(sizes), n), np.int64)
    done = 0
    for row, k in reversed(list(enumerate(sizes))):
        root[children[done : n - k]] = n + np.arange(done, n - k)[:, None]
        while not np.array_equal(higher := root[root], root):
            root = higher
        used = np.bincount(root[:n]) > 0
        labels[row] = (np.cumsum(used) - 1)[root[:n]]
        done = n - k
    return labels
