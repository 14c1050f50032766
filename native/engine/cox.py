"""Cox's risk sets, and each row's expected events under the partial likelihood."""

from math import exp

from ..constants import RISK_HEADROOM, TINY
from ..machine import FloatVector, IntVector, Struct, kernel
from .algebra import clear, exponentiate


class Risks(Struct):
    """A place is a row's position in ``order``."""

    order: IntVector  # the rows by stratum and time. This and the next five are the RiskSets
    deaths: IntVector
    first: IntVector
    n_tied: IntVector
    death_weight: FloatVector
    discount: FloatVector
    total: FloatVector  # by death: the scaled risk of those at risk, less Efron's discount
    # By place. Risks can span more than a double, so each place has a scale.
    stratum_end: IntVector
    log_scale: FloatVector
    risk: FloatVector  # exp(eta − log_scale)
    at_risk: FloatVector  # the weighted sum of the risks from this place on, on the same scale
    jump: FloatVector  # of the hazard, on the inverse scale
    # If rows enter late: see setup/risk_sums.py. `sums` holds one for each place; then two for
    # each time of death, of those who outlive it and of those who die; then partial ones.
    sums: FloatVector
    sources: IntVector
    targets: IntVector
    outliving: IntVector  # by death: where in `sums` the first of those two is
    last_death: IntVector  # by place: the last death at which it is at risk, or −1


@kernel
def expected_events(out: FloatVector, risks: Risks, eta: FloatVector, weights: FloatVector) -> None:
    """Set the risks, and ``out`` to the hazard that each row gathers while it is at risk."""
    if len(risks.sums):
        _with_late_entry(out, risks, eta, weights)
    else:
        _with_nested_sets(out, risks, eta, weights)


@kernel
def later_risk(risks: Risks, place: int, later: int) -> float:
    """Return ``at_risk`` of a later place, on the scale of this one; 0 past its stratum."""
    if later == risks.stratum_end[place]:
        return 0.0
    drop = risks.log_scale[later] - risks.log_scale[place]
    return risks.at_risk[later] * exp(drop) if drop else risks.at_risk[later]


@kernel
def _with_nested_sets(
    out: FloatVector, risks: Risks, eta: FloatVector, weights: FloatVector
) -> None:
    """Sum the risks back from each stratum's last time, and then the hazard forward.

    No loop asks whether a row died, since the processor would often guess that wrong.
    """
    _sum_risks(risks, eta, weights)
    clear(out)
    clear(risks.jump)
    death = 0
    while death < len(risks.deaths):
        _add_jump(out, risks, death)
        death += risks.n_tied[death]
    hazard, scale, stratum_end = 0.0, 0.0, 0
    for place in range(len(risks.order)):
        if place == stratum_end:
            hazard, scale, stratum_end = 0.0, risks.log_scale[place], risks.stratum_end[place]
        elif risks.log_scale[place] != scale:
            hazard, scale = hazard * exp(risks.log_scale[place] - scale), risks.log_scale[place]
        hazard += risks.jump[place]
        out[risks.order[place]] += risks.risk[place] * hazard


@kernel
def _sum_risks(risks: Risks, eta: FloatVector, weights: FloatVector) -> None:
    """Set ``log_scale``, ``risk`` and ``at_risk``."""
    n, summed, scale = len(risks.order), 0.0, 0.0
    for place in range(n - 1, -1, -1):
        row = risks.order[place]
        if risks.stratum_end[place] == place + 1 or eta[row] > scale + RISK_HEADROOM:
            scale = eta[row]
        risks.log_scale[place], risks.risk[place] = scale, eta[row] - scale
    exponentiate(risks.risk, 1.0, risks.risk)
    for place in range(n - 1, -1, -1):
        if risks.stratum_end[place] == place + 1:
            summed = 0.0
        elif risks.log_scale[place] != risks.log_scale[place + 1]:
            summed *= exp(risks.log_scale[place + 1] - risks.log_scale[place])
        summed += weights[risks.order[place]] * risks.risk[place]
        risks.at_risk[place] = summed


@kernel
def _add_jump(out: FloatVector, risks: Risks, first_death: int) -> None:
    """Set the hazard's jump at one time of death.

    Under Efron's rule those who die then were not at risk throughout. What that spares them is
    taken from ``out``.
    """
    first, count, jump, spared = risks.first[first_death], risks.n_tied[first_death], 0.0, 0.0
    for death in range(first_death, first_death + count):
        total, discount = risks.at_risk[first], risks.discount[death]
        if discount:
            total = (1 - discount) * total + discount * later_risk(risks, first, first + count)
        risks.total[death], step = total, risks.death_weight[death] / total
        jump += step
        spared += step * discount
    risks.jump[first] = jump
    if spared:
        for place in range(first, first + count):
            drop = risks.log_scale[place] - risks.log_scale[first]
            out[risks.order[place]] = -risks.risk[place] * spared * (exp(drop) if drop else 1.0)


@kernel
def _with_late_entry(
    out: FloatVector, risks: Risks, eta: FloatVector, weights: FloatVector
) -> None:
    """Sum the risks by the listed additions, and the hazard by their reverse."""
    n, sums, order, risk = len(risks.order), risks.sums, risks.order, risks.risk
    sources, targets = risks.sources, risks.targets
    start = 0
    while start < n:  # one scale for each stratum
        end, scale = risks.stratum_end[start], eta[order[start]]
        for place in range(start, end):
            scale = max(scale, eta[order[place]])
        for place in range(start, end):
            risks.log_scale[place], risk[place] = scale, eta[order[place]] - scale
        start = end
    exponentiate(risk, 1.0, risk)
    clear(sums)
    for place in range(n):
        sums[place] = weights[order[place]] * risk[place]
    for k in range(len(sources)):
        sums[targets[k]] += sums[sources[k]]
    for death in range(len(risks.deaths)):
        at = risks.outliving[death]
        risks.total[death] = sums[at] + (1 - risks.discount[death]) * sums[at + 1]
    clear(sums)
    for death in range(len(risks.deaths)):
        at, step = risks.outliving[death], risks.death_weight[death] / risks.total[death]
        sums[at] += step
        sums[at + 1] += (1 - risks.discount[death]) * step
    for k in range(len(sources) - 1, -1, -1):
        sums[sources[k]] += sums[targets[k]]
    for place in range(n):
        out[order[place]] = risk[place] * sums[place]


@kernel
def risk_shares(risks: Risks, place: int, weight: float) -> tuple[float, float]:
    """Return a row's share of the risk as it leaves, and the share of all the others.

    With late entry the risk sets are not nested, so the curvature that this gives is approximate.
    """
    own = weight * risks.risk[place]
    if not len(risks.sums):
        total = risks.at_risk[place]
        return own / total, later_risk(risks, place, place + 1) / total
    if risks.last_death[place] < 0:
        return 0.0, 1.0
    share = min(own / max(risks.total[risks.last_death[place]], TINY), 1.0)
    return share, 1 - share
