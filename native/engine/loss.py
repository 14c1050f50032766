"""Each family's gradient and curvature in the linear predictor."""

from math import log

from ..constants import ROW_STRETCH, SMALL, TINY
from ..machine import (
    WIDTH,
    FloatVector,
    IntVector,
    Struct,
    exponential,
    kernel,
    larger,
    load,
    logarithm,
    splat,
    square_root,
    store,
    total,
)
from .algebra import add, assign, clear, exponentiate
from .cox import Risks, expected_events, risk_shares
from .links import BINOMIAL, COX, GAUSSIAN, MULTINOMIAL, POISSON, row_loss, slope_and_curvature


class Loss(Struct):
    family: int
    n: int
    stride: int
    y: FloatVector
    weights: FloatVector  # of the n rows
    eta: FloatVector
    mean: FloatVector  # fitted; for Cox, the expected events; in links.py's families, the curvature
    gradient: FloatVector
    dispersion: float
    constant: float  # the part of the deviance that does not depend on eta
    risks: Risks  # empty but for Cox
    order: IntVector  # Cox: the rows by time
    root: FloatVector  # the frozen curvature: see `whiten`
    share: FloatVector


@kernel
def evaluate(loss: Loss) -> None:
    """Set ``mean`` and ``gradient`` from eta."""
    stretch = row_stretch(loss)
    for start in range(0, loss.n, stretch):
        evaluate_rows(loss, start, min(start + stretch, loss.n))


@kernel
def row_stretch(loss: Loss) -> int:
    """Return how many rows to work on while they are in the cache. Cox's depend on each other."""
    return loss.stride if loss.family == COX else ROW_STRETCH


@kernel
def evaluate_rows(loss: Loss, start: int, stop: int) -> None:
    """Evaluate one stretch of rows."""
    eta, mean, family = loss.eta, loss.mean, loss.family
    if family > COX:
        for i in range(start, stop):
            slope, mean[i] = slope_and_curvature(family, loss.y[i], eta[i], loss.dispersion)
            loss.gradient[i] = loss.weights[i] * slope
        return
    if family == MULTINOMIAL:
        _softmax(loss, start, stop)
    elif family == COX:
        expected_events(mean, loss.risks, eta, loss.weights)
    elif family == GAUSSIAN:
        for top in range(0, len(eta), loss.stride):
            assign(mean[top + start : top + stop], 1.0, eta[top + start :])
    elif family == POISSON:
        exponentiate(mean[start:stop], 1.0, eta[start:])
    else:  # binomial, in two short loops, of which the processor can overlap more turns
        exponentiate(mean[start:stop], -1.0, eta[start:])
        for i in range(start, stop, WIDTH):
            store(mean, i, stop, 1.0 / (1.0 + load(mean, i, stop)))
    for top in range(0, len(eta), loss.stride):
        fitted, y, gradient = mean[top:], loss.y[top:], loss.gradient[top:]
        for i in range(start, stop, WIDTH):
            excess = load(fitted, i, stop) - load(y, i, stop)
            store(gradient, i, stop, load(loss.weights, i, stop) * excess)


@kernel
def _softmax(loss: Loss, start: int, stop: int) -> None:
    """Set ``mean`` to each row's class probabilities. The gradient's rows serve as scratch."""
    n, summed = stop - start, loss.gradient[start:stop]
    largest = loss.gradient[loss.stride + start :]
    assign(largest[:n], 1.0, loss.eta[start:])
    for top in range(loss.stride + start, len(loss.eta), loss.stride):
        for i in range(0, n, WIDTH):
            store(largest, i, n, larger(load(loss.eta[top:], i, n), load(largest, i, n)))
    clear(summed)
    for top in range(start, len(loss.eta), loss.stride):
        odds = loss.mean[top : top + n]
        for i in range(0, n, WIDTH):  # less the largest, so that none overflows
            store(odds, i, n, exponential(load(loss.eta[top:], i, n) - load(largest, i, n)))
        add(summed, 1.0, odds)
    for i in range(0, n, WIDTH):
        store(summed, i, n, 1.0 / larger(load(summed, i, n), 1.0))  # a lane past the end has 0
    for top in range(start, len(loss.eta), loss.stride):
        for i in range(0, n, WIDTH):
            store(loss.mean[top:], i, n, load(loss.mean[top:], i, n) * load(summed, i, n))


@kernel
def _sum_class_losses(loss: Loss) -> float:
    """Sum the multinomial's weighted terms. They need only the likeliest class's logarithm."""
    n, sums = loss.n, splat(0.0)
    for i in range(0, n, WIDTH):
        largest, likeliest, terms = load(loss.eta, i, n), splat(TINY), splat(0.0)
        for top in range(0, len(loss.eta), loss.stride):
            largest = larger(load(loss.eta[top:], i, n), largest)
            likeliest = larger(load(loss.mean[top:], i, n), likeliest)
        least_loss = -logarithm(likeliest)
        for top in range(0, len(loss.eta), loss.stride):
            terms += load(loss.y[top:], i, n) * (largest - load(loss.eta[top:], i, n) + least_loss)
        sums += load(loss.weights, i, n) * terms
    return total(sums)


@kernel
def _sum_losses(loss: Loss, top: int) -> float:
    """Sum the weighted terms of the output that starts at ``top``, but for Cox's risk sets."""
    n, sums, half = loss.n, splat(0.0), splat(0.5)
    for i in range(0, n, WIDTH):
        y, eta = load(loss.y[top:], i, n), load(loss.eta[top:], i, n)
        mean = load(loss.mean[top:], i, n)
        if loss.family == GAUSSIAN:
            terms = half * (y - eta) * (y - eta)
        elif loss.family == BINOMIAL:  # the likelier class's probability has all its digits
            terms = half * (eta + abs(eta)) - y * eta - logarithm(half + abs(mean - half))
        elif loss.family == POISSON:
            terms = mean - y * eta
        else:
            terms = splat(-1.0) * y * eta
        sums += load(loss.weights, i, n) * terms
    return total(sums)


@kernel
def deviance(loss: Loss) -> float:
    """Return the weighted mean deviance. The mean must be up to date."""
    half = 0.0
    if loss.family == MULTINOMIAL:
        half = _sum_class_losses(loss)
    elif loss.family <= COX:  # the first five
        for top in range(0, len(loss.eta), loss.stride):
            half += _sum_losses(loss, top)
    else:
        for i in range(loss.n):
            half += loss.weights[i] * row_loss(loss.family, loss.y[i], loss.eta[i], loss.dispersion)
    risks = loss.risks
    for death in range(len(risks.deaths)):
        log_total = log(risks.total[death]) + risks.log_scale[risks.first[death]]
        half += risks.death_weight[death] * log_total
    return 2 * half + loss.constant


@kernel
def freeze_curvature(loss: Loss) -> float:
    """Set ``root`` and ``share`` to the present curvature, and return its trace for one output."""
    n, root, trace = loss.n, loss.root, 0.0
    if loss.family == GAUSSIAN:
        for top in range(0, len(root), loss.stride):
            assign(root[top : top + n], 1.0, loss.weights)
    elif loss.family == MULTINOMIAL:
        for i in range(0, n, WIDTH):
            later = splat(TINY)
            for top in range(len(root) - loss.stride, -1, -loss.stride):
                mean = load(loss.mean[top:], i, n)
                share = mean / (later + mean)
                store(loss.share[top:], i, n, share)
                store(root[top:], i, n, load(loss.weights, i, n) * share * later)
                later += mean
    elif loss.family == COX:
        for place in range(n):
            row = loss.order[place]
            loss.share[row], others = risk_shares(loss.risks, place, loss.weights[row])
            root[row] = loss.weights[row] * loss.mean[row] * others
    else:
        for i in range(n):
            rest = 1 - loss.mean[i] if loss.family == BINOMIAL else 1.0
            root[i] = loss.weights[i] * loss.mean[i] * rest
    for at in range(0, len(root), WIDTH):
        curvature = load(root, at, at + WIDTH)
        trace += total(curvature)
        store(root, at, at + WIDTH, square_root(larger(curvature, 0.0)))
    return max(trace * loss.stride / len(loss.eta), SMALL)


@kernel
def whitened_height(loss: Loss) -> int:
    """Return how much of a whitened vector can be nonzero: a last class has no successors."""
    return len(loss.eta) - (loss.stride if loss.family == MULTINOMIAL else 0)


@kernel
def whiten(vector: FloatVector, loss: Loss) -> None:
    """Multiply by F' in place, where FF' is the frozen Hessian in eta.

    Under multinomial and Cox that Hessian is a sum of covariances, over a row's classes or over
    nested risk sets. Welford's update turns it into squares: each item against the weighted mean of
    its successors.
    """
    if loss.family == MULTINOMIAL:  # rows are independent, so they can share lanes
        for i in range(0, loss.stride, WIDTH):
            following = splat(0.0)
            for at in range(len(vector) - loss.stride + i, -1, -loss.stride):
                rest = load(vector, at, at + WIDTH) - following
                following += load(loss.share, at, at + WIDTH) * rest
                store(vector, at, at + WIDTH, rest * load(loss.root, at, at + WIDTH))
        return
    later = 0.0
    for place in range(len(loss.order) - 1, -1, -1):
        at = loss.order[place]
        value, share = vector[at], loss.share[at]
        vector[at], later = value - later, (1 - share) * later + share * value
    for at in range(len(vector)):
        vector[at] *= loss.root[at]


@kernel
def unwhiten(vector: FloatVector, loss: Loss) -> None:
    """Multiply by F in place."""
    if loss.family == MULTINOMIAL:
        for i in range(0, loss.stride, WIDTH):
            passed_on = splat(0.0)
            for at in range(i, len(vector), loss.stride):
                own = load(vector, at, at + WIDTH) * load(loss.root, at, at + WIDTH)
                result = own + load(loss.share, at, at + WIDTH) * passed_on
                passed_on = passed_on - result
                store(vector, at, at + WIDTH, result)
        return
    for at in range(len(vector)):
        vector[at] *= loss.root[at]
    inherited = 0.0
    for place in range(len(loss.order)):
        at = loss.order[place]
        value, share = vector[at], loss.share[at]
        vector[at], inherited = value + share * inherited, (1 - share) * inherited - value
