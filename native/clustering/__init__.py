"""The native backend's clustering: see `rbridge.clustering.backend.ClusteringBackend`."""

from .dispersion import dispersion
from .hierarchy import linkage
from .kmeans import kmeans

__all__ = ["dispersion", "kmeans", "linkage"]
