"""k-means for every k in one sweep: split a cluster of the last partition, then refine."""

from collections.abc import Sequence

import numpy as np

from rbridge.arrays import Floats, Ints

from ..machine import entry, kernel
from .partition import Partition, move, one_cluster, refine, scatter_change

# A rough partition is done once a pass lowers W by less than this share.
_ROUGH = 2e-4
# Among very many points, the last moves take hundreds of passes and gain next to nothing.
_MANY, _FINE = 10_000, 1e-6
_ROUGH_SAMPLE = 128  # points from which a rough split finds its direction
_POWER_STEPS = 4  # the direction need only be about right, since refinement follows
_EXCHANGES = 3  # passes that trade points between the two halves of a split
_CANDIDATES = 32  # the widest clusters, among which the best split is sought


def kmeans(points: Floats, sizes: Sequence[int], seed: int, rough: bool) -> Ints:
    """Partition the points once for each of the ascending `sizes`. No seed is needed."""
    return _rough_partitions(points, sizes) if rough else _fine_partitions(points, sizes)


def _rough_partitions(points: Floats, sizes: Sequence[int]) -> Ints:
    """Always split the cluster of most scatter, which suits uniform draws."""
    partition = one_cluster(points, sizes[-1])
    labels = np.zeros((len(sizes), len(points)), np.int64)
    for k in range(1, sizes[-1]):
        _split(partition, _widest_first(partition)[0], k, True)
        refine(partition, k + 1, _ROUGH)
        if k + 1 in sizes:
            labels[sizes.index(k + 1)] = partition.labels
    return labels


def _fine_partitions(points: Floats, sizes: Sequence[int]) -> Ints:
    last = min(sizes[-1] + 1, len(points))
    partition = one_cluster(points, last)
    labels = np.zeros((len(sizes), len(points)), np.int64)
    fine = _FINE if len(points) > _MANY else 0.0
    for k in range(1, last):
        finer = _best(_splits(partition, k), k + 1, fine if k + 1 in sizes else _ROUGH)
        if k + 1 in sizes:
            labels[sizes.index(k + 1)] = finer.labels
        if k in sizes:  # a step back can leave a local minimum
            labels[sizes.index(k)] = _best([partition, _merged(finer, k + 1)], k, fine).labels
        partition = finer
    return labels


def _widest_first(partition: Partition) -> list[int]:
    """Return the clusters that can be split, from the most scatter down."""
    counts, scatter = partition.counts.tolist(), partition.scatter.tolist()
    return sorted((k for k, count in enumerate(counts) if count > 1), key=lambda k: -scatter[k])


def _best(trials: list[Partition], k: int, tolerance: float) -> Partition:
    for trial in trials:
        refine(trial, k, tolerance)
    return min(trials, key=lambda trial: trial.scatter.sum())


def _splits(partition: Partition, k: int) -> list[Partition]:
    """Split the cluster of most scatter, and the one that lowers W most.

    In data, the first may be one large, true cluster.
    """
    trials: list[Partition] = []
    most = -np.inf
    for cluster in _widest_first(partition)[:_CANDIDATES]:
        if partition.scatter[cluster] <= most:
            break
        trial = partition.copy()
        _split(trial, cluster, k, False)
        gain = partition.scatter[cluster] - trial.scatter[cluster] - trial.scatter[k]
        if gain > most:
            trials, most = [*trials[:1], trial], gain
    return trials


def _merged(partition: Partition, k: int) -> Partition:
    """Join the two of k clusters whose union raises W least."""
    counts, means = partition.counts[:k], partition.means[:k]
    squares = np.array([np.sum((means - mean) ** 2, axis=1) for mean in means])
    costs = squares / (1 / counts + 1 / counts[:, None])
    costs[np.tril_indices(k)] = np.inf
    a, b = divmod(int(costs.argmin()), k)
    merged = partition.copy()
    merged.labels[partition.labels == b] = a
    merged.labels[merged.labels == k - 1] = b
    merged.counts[a] += counts[b]
    merged.means[a] += (means[b] - means[a]) * counts[b] / merged.counts[a]
    merged.centres[a] = partition.scale * merged.means[a]
    merged.scatter[a] += partition.scatter[b] + costs[a, b]
    for totals in (merged.counts, merged.means, merged.centres, merged.scatter):
        totals[b] = totals[k - 1]
        totals[k - 1] = 0
    return merged


@entry
def _split(partition: Partition, cluster: int, k: int, rough: bool) -> None:
    """Cut a cluster across its leading direction, to make cluster k."""
    members = np.empty(int(partition.counts[cluster]), np.int64)
    found = 0
    for i in range(len(partition.labels)):
        if partition.labels[i] == cluster:
            members[found] = i
            found += 1
    mean, direction, image = np.empty((3, partition.points.shape[1]))
    for j in range(len(mean)):
        mean[j] = partition.means[cluster, j]
    stride = 1 + found // _ROUGH_SAMPLE if rough else 1
    _leading_direction(partition, members, stride, mean, direction, image)
    for member in members:
        # If rounding leaves no point on the far side, the last one goes.
        last_chance = member == members[found - 1] and partition.counts[k] == 0
        if last_chance or _score(partition.points[member], mean, direction) > 0:
            move(partition, int(member), k, forced=True)
    if rough:
        return
    for _ in range(_EXCHANGES):
        for member in members:
            move(partition, int(member), cluster + k - partition.labels[member], forced=False)


@kernel
def _score(point: Floats, mean: Floats, direction: Floats) -> float:
    """Return how far a point lies from the mean, along a direction."""
    score = 0.0
    for j in range(len(point)):
        score += (point[j] - mean[j]) * direction[j]
    return score


@kernel
def _leading_direction(
    partition: Partition, members: Ints, stride: int, mean: Floats, direction: Floats, image: Floats
) -> None:
    """Power iteration on every `stride`-th member, from the farthest of them."""
    farthest, most = members[0], 0.0
    for m in range(0, len(members), stride):
        distance = scatter_change(partition, members[m], partition.labels[members[m]], 1.0)
        if distance > most:
            farthest, most = members[m], distance
    for j in range(len(mean)):
        direction[j] = partition.points[farthest, j] - mean[j]
    if most == 0:  # the points are all equal
        return
    for _ in range(_POWER_STEPS):
        for j in range(len(mean)):
            image[j] = 0.0
        for m in range(0, len(members), stride):
            point = partition.points[members[m]]
            score = _score(point, mean, direction) / most
            for j in range(len(mean)):
                image[j] += score * (point[j] - mean[j])
        for j in range(len(mean)):
            direction[j] = image[j]
