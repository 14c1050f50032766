"""k-means for every k in one sweep: split a cluster, then move points by Hartigan's rule.

float32 distances only nominate moves. Each is checked and made in float64, so W always falls.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbridge.arrays import Floats, Ints

from ..compilation import entry, kernel
from .tiles import ROWS, TILE_BYTES, as_tiles, tile_distances

_LANES = TILE_BYTES // 4
# A rough partition is done once a pass lowers W by less than this share.
_ROUGH = 2e-4
# A move must gain more than rounding could, or points might swap for ever.
_LEAST_GAIN = 1e-12
_POWER_STEPS = 4
_POWER_SAMPLE = 128
# Multiplications in one compiled call, so that Ctrl-C is heard.
_WORK_PER_CALL = 2e9


class Partition(NamedTuple):
    """Points, their clusters, and the running totals of each cluster."""

    points: Floats
    tiles: NDArray[np.float32]
    scale: float  # brings tiles and centres within float32's range
    labels: Ints
    counts: Floats
    means: Floats
    centres: NDArray[np.float32]
    scatter: Floats  # sum of squared distances to the mean


def kmeans(points: Floats, sizes: Sequence[int], seed: int, rough: bool) -> Ints:
    """Partition centred points once for each of the ascending `sizes`. No seed is needed."""
    partition = _one_cluster(points, sizes[-1])
    labels = np.zeros((len(sizes), len(points)), np.int64)
    for k in range(2, sizes[-1] + 1):
        _split(partition, k - 1)
        tolerance = _ROUGH if rough or k not in sizes else 0.0
        max_passes = 1 + int(_WORK_PER_CALL / (k * points.size))
        while not _refine(partition, k, tolerance, max_passes):
            pass
        if k in sizes:
            labels[sizes.index(k)] = partition.labels
    return labels


def _one_cluster(points: Floats, capacity: int) -> Partition:
    total = float(np.einsum("ij,ij->", points, points))
    scale = (len(points) / total) ** 0.5 if total else 1.0
    shape = (capacity, points.shape[1])
    partition = Partition(
        points=points,
        tiles=as_tiles(points, np.float32, scale),
        scale=scale,
        labels=np.zeros(len(points), np.int64),
        counts=np.zeros(capacity),
        means=np.zeros(shape),
        centres=np.zeros(shape, np.float32),
        scatter=np.zeros(capacity),
    )
    partition.counts[0] = len(points)
    partition.means[0] = mean = np.einsum("ij->j", points) / len(points)
    partition.centres[0] = scale * mean
    partition.scatter[0] = total - len(points) * (mean @ mean)
    return partition


@kernel
def _scatter_change(partition: Partition, i: int, cluster: int, step: float) -> float:
    """What a cluster's scatter changes by if point i joins (step 1) or leaves (step -1)."""
    point, mean, count = partition.points[i], partition.means[cluster], partition.counts[cluster]
    distance = 0.0
    for j in range(len(point)):
        distance += (point[j] - mean[j]) ** 2
    return step * distance * count / (count + step)  # type: ignore[no-any-return]


@kernel
def _update(partition: Partition, i: int, cluster: int, step: float, change: float) -> None:
    point, mean, centre = partition.points[i], partition.means[cluster], partition.centres[cluster]
    partition.counts[cluster] += step
    partition.scatter[cluster] += change
    weight = step / partition.counts[cluster]
    for j in range(len(point)):
        mean[j] += weight * (point[j] - mean[j])
        centre[j] = partition.scale * mean[j]


@kernel
def _move(partition: Partition, i: int, target: int, least_gain: float) -> float:
    """Move point i if that lowers W by more than `least_gain`, and return the gain."""
    source = partition.labels[i]
    if partition.counts[source] == 1:
        return 0.0
    leaving = _scatter_change(partition, i, source, -1.0)
    joining = _scatter_change(partition, i, target, 1.0)
    gain = -(leaving + joining)
    if gain <= least_gain:
        return 0.0
    _update(partition, i, source, -1.0, leaving)
    _update(partition, i, target, 1.0, joining)
    partition.labels[i] = target
    return gain


@entry
def _refine(partition: Partition, k: int, tolerance: float, max_passes: int) -> bool:
    """Pass over the points until a pass gains at most `tolerance` × W; say if that happened."""
    costs = np.empty((k + ROWS, _LANES), np.float32)
    lowest = np.empty(_LANES, np.float32)
    for _ in range(max_passes):
        gain = 0.0
        for tile in range(len(partition.tiles)):
            gain += _refine_tile(partition, k, tile, costs, lowest)
        within = 0.0
        for cluster in range(k):
            within += abs(partition.scatter[cluster])
        if gain <= tolerance * within:
            return True
    return False


@kernel
def _refine_tile(
    partition: Partition, k: int, tile: int, costs: NDArray[np.float32], lowest: NDArray[np.float32]
) -> float:
    for first in range(0, k, ROWS):
        tile_distances(partition.centres[first:k], partition.tiles[tile], costs[first:])
    start = tile * _LANES
    labels = partition.labels[start : start + _LANES]
    for lane in range(len(labels)):
        count = partition.counts[labels[lane]]
        # Offsets the factor for joining, below, and leaves the factor for leaving.
        costs[labels[lane], lane] *= (count + 1) / max(count - 1, 1.0)
    for lane in range(_LANES):
        lowest[lane] = np.inf
    for cluster in range(k):
        joining = np.float32(partition.counts[cluster] / (partition.counts[cluster] + 1))
        for lane in range(_LANES):
            cost = costs[cluster, lane] * joining
            costs[cluster, lane] = cost
            lowest[lane] = cost if cost < lowest[lane] else lowest[lane]
    gain = 0.0
    for lane in range(len(labels)):
        if lowest[lane] < costs[labels[lane], lane]:
            target = 0
            while costs[target, lane] > lowest[lane]:
                target += 1
            gain += _move(partition, start + lane, target, _LEAST_GAIN / partition.scale**2)
    return gain


@entry
def _split(partition: Partition, k: int) -> None:
    """Cut the cluster of most scatter across its leading direction, to make cluster k."""
    worst, most = 0, -np.inf
    for cluster in range(k):
        if partition.counts[cluster] > 1 and partition.scatter[cluster] > most:
            worst, most = cluster, partition.scatter[cluster]
    members = np.empty(int(partition.counts[worst]), np.int64)
    found = 0
    for i in range(len(partition.labels)):
        if partition.labels[i] == worst:
            members[found] = i
            found += 1
    mean, direction, image = np.empty((3, partition.points.shape[1]))
    for j in range(len(mean)):
        mean[j] = partition.means[worst, j]
    _leading_direction(partition, members, mean, direction, image)
    for member in members:
        # If rounding leaves no point on the far side, the last one goes.
        last_chance = member == members[-1] and partition.counts[k] == 0
        if last_chance or _score(partition.points[member], mean, direction) > 0:
            _move(partition, int(member), k, -np.inf)


@kernel
def _score(point: Floats, mean: Floats, direction: Floats) -> float:
    score = 0.0
    for j in range(len(point)):
        score += (point[j] - mean[j]) * direction[j]
    return score


@kernel
def _leading_direction(
    partition: Partition, members: Ints, mean: Floats, direction: Floats, image: Floats
) -> None:
    """Power iteration on a sample of the members, from the farthest of them."""
    stride = 1 + len(members) // _POWER_SAMPLE
    farthest, most = members[0], 0.0
    for m in range(0, len(members), stride):
        distance = _scatter_change(partition, members[m], partition.labels[members[m]], 1.0)
        if distance > most:
            farthest, most = members[m], distance
    for j in range(len(mean)):
        direction[j] = partition.points[farthest, j] - mean[j]
    for _ in range(_POWER_STEPS if most > 0 else 0):
        for j in range(len(mean)):
            image[j] = 0.0
        for m in range(0, len(members), stride):
            point = partition.points[members[m]]
            score = _score(point, mean, direction) / most
            for j in range(len(mean)):
                image[j] += score * (point[j] - mean[j])
        for j in range(len(mean)):
            direction[j] = image[j]
