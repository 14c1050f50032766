"""Newton's method on the loss's gradient in the rows, ρ, and on the leads.

A **lead** is the centre of a block's proximal term, or an unpenalised coefficient over λ. Given
those and ρ, the blocks have a solution. It solves the whole problem if ρ is the gradient there,
and every lead's **gap** is zero: its distance to the first component, or its negative gradient.
"""

from math import inf

from ..constants import (
    BLOCK_SLACK,
    DUAL_JITTER,
    LEAST_BRACKET_SHARE,
    LONGEST_SHIFT,
    MOST_BLOCK_TRIALS,
    OVERSHOOT,
    TINY,
    UNDERSHOOT_LEFT,
)
from ..engine.algebra import add, assign, clear, dot
from ..engine.links import GAUSSIAN
from ..engine.loss import Loss, evaluate, freeze_curvature, unwhiten, whiten, whitened_height
from ..engine.preconditioner.factor import Factor, extend_by_panel, solve
from ..machine import WIDTH, FloatVector, IntVector, Struct, kernel
from .gram import Gram, add_term, flush, multiply
from .lassos import Lassos, add_fitted, block_residual, solve_block


class Newton(Struct):
    loss: Loss
    lassos: Lassos
    lam: float
    tolerance: float  # absolute
    # Over the rows of every output:
    offset: FloatVector
    dual: FloatVector  # ρ / λ
    guess: FloatVector  # the eta at which the loss is linearised
    fitted: FloatVector  # the blocks' eta
    dual_step: FloatVector
    guess_step: FloatVector
    scratch: FloatVector
    solved: FloatVector
    # By lead, the blocks' first. The lassos' `output` and `lead_vectors` go on to the free ones.
    lead: FloatVector
    gap: FloatVector
    weight: FloatVector
    curvature: FloatVector  # of the gap in the lead
    lead_step: FloatVector
    mean_squares: FloatVector  # by free lead
    # The linear system in the rows:
    response: Gram  # how far `fitted` falls as ρ rises, once the leads have followed
    factor: Factor
    panel: FloatVector
    panel_rows: IntVector
    least_pivots: FloatVector


@kernel
def _output_part(newton: Newton, vector: FloatVector, k: int) -> FloatVector:
    """Return the part of a vector over the rows that belongs to a lead's output."""
    return vector[newton.lassos.output[k] * newton.loss.stride :][: newton.loss.stride]


@kernel
def _lead_vector(newton: Newton, k: int) -> FloatVector:
    return newton.lassos.lead_vectors[k * newton.loss.stride :][: newton.loss.stride]


@kernel
def update_fitted(newton: Newton) -> None:
    """Set ``fitted`` and ``gap``."""
    lassos = newton.lassos
    assign(newton.fitted, 1.0, newton.offset)
    for k in range(len(newton.lead)):
        fitted = _output_part(newton, newton.fitted, k)
        if k < len(lassos.sizes):
            add_fitted(fitted, lassos, k, newton.lam)
            newton.gap[k] = lassos.position[lassos.starts[k]] - newton.lead[k]
        else:
            add(fitted, newton.lam * newton.lead[k], _lead_vector(newton, k))
            newton.gap[k] = -dot(_lead_vector(newton, k), _output_part(newton, newton.dual, k))


@kernel
def residual(newton: Newton) -> float:
    """Return the true residual at ``fitted``, or as much as shows it to exceed the tolerance."""
    lassos, loss, dual, worst = newton.lassos, newton.loss, newton.scratch, 0.0
    assign(loss.eta, 1.0, newton.fitted)
    evaluate(loss)
    assign(dual, 1 / newton.lam, loss.gradient)
    if not dot(dual, dual) < inf:
        return inf
    for k in range(len(lassos.sizes), len(newton.lead)):
        worst = max(worst, abs(dot(_lead_vector(newton, k), _output_part(newton, dual, k))))
    for k in range(len(lassos.sizes)):
        if newton.lam * worst > newton.tolerance:
            break
        worst = max(worst, block_residual(lassos, k, _output_part(newton, dual, k)))
    return newton.lam * worst


@kernel
def _factor_system(newton: Newton) -> None:
    """Factor ``I + F' response F``, where FF' is the loss's Hessian in eta."""
    height, column = len(newton.dual), newton.scratch
    newton.factor.size = 0
    for top in range(0, whitened_height(newton.loss), WIDTH):
        for v in range(WIDTH):
            row = newton.panel[newton.panel_rows[v] :][:height]
            clear(column)
            column[top + v] = 1.0
            unwhiten(column, newton.loss)
            multiply(row, newton.response, column)
            whiten(row, newton.loss)
            row[top + v] += 1.0
        extend_by_panel(newton.factor, newton.panel, newton.panel_rows, newton.least_pivots)


@kernel
def _aim(newton: Newton) -> None:
    """Set the three steps."""
    lassos, loss, lam, response = newton.lassos, newton.loss, newton.lam, newton.response
    dual_step, guess_step, scratch = newton.dual_step, newton.guess_step, newton.scratch
    assign(loss.eta, 1.0, newton.guess)
    evaluate(loss)
    trace = freeze_curvature(loss)
    flush(lassos.gram)
    assign(response.cells, 1.0, lassos.gram.cells)
    assign(guess_step, 1.0, newton.fitted)
    add(guess_step, -1.0, newton.guess)
    for k in range(len(newton.lead)):  # each lead is eliminated
        if k < len(lassos.sizes):
            follows = lassos.tables.proximal_share[lassos.group[k]] * min(lassos.lead_share[k], 1.0)
            newton.curvature[k] = 1 - follows
            if not lassos.sizes[k]:
                continue
        else:
            newton.curvature[k] = DUAL_JITTER * trace * newton.mean_squares[k - len(lassos.sizes)]
        weight, vector = newton.weight[k] / newton.curvature[k], _lead_vector(newton, k)
        add_term(response, lassos.output[k], weight, vector)
        add(_output_part(newton, guess_step, k), lam * weight * newton.gap[k], vector)
    flush(response)
    _factor_system(newton)

    # ρ first moves to the gradient at the guess, and then with the guess.
    assign(dual_step, 1 / lam, loss.gradient)
    add(dual_step, -1.0, newton.dual)
    multiply(scratch, response, dual_step)
    add(guess_step, -lam, scratch)
    assign(scratch, 1.0, guess_step)
    whiten(scratch, loss)
    clear(newton.solved)
    solve(newton.solved, newton.factor, scratch)
    unwhiten(newton.solved, loss)
    add(dual_step, 1 / lam, newton.solved)
    multiply(scratch, response, newton.solved)
    add(guess_step, -1.0, scratch)
    for k in range(len(newton.lead)):
        pushed = dot(_lead_vector(newton, k), _output_part(newton, dual_step, k))
        newton.lead_step[k] = (newton.gap[k] - pushed) / newton.curvature[k]


@kernel
def _slope(newton: Newton) -> float:
    """Return how much the equations' errors still favour the step. It falls along the step."""
    step, lam = newton.dual_step, newton.lam
    slope = (dot(step, newton.fitted) - dot(step, newton.guess)) / lam
    for k in range(len(newton.lead)):
        slope += newton.weight[k] * newton.lead_step[k] * newton.gap[k]
    return slope


@kernel
def _missing_slope(newton: Newton) -> float:
    """The loss's part of the first slope is ``step' W⁻¹ step``, if ρ begins at the gradient.

    It does not quite, so return by how much that part falls short of Cauchy and Schwarz's bound.
    """
    step, whitened = newton.dual_step, newton.scratch
    assign(whitened, 1.0, step)
    whiten(whitened, newton.loss)
    least = dot(step, step) ** 2 / max(dot(whitened, whitened), TINY)
    return max(least - dot(step, newton.guess_step) / newton.lam, 0.0)


@kernel
def _move(newton: Newton, length: float) -> bool:
    """Go further along the step, and solve the blocks there. Returns False if one fails."""
    lassos, slack = newton.lassos, BLOCK_SLACK * newton.tolerance / newton.lam
    add(newton.dual, length, newton.dual_step)
    add(newton.guess, length, newton.guess_step)
    add(newton.lead, length, newton.lead_step)
    for k in range(len(lassos.sizes)):
        if not solve_block(lassos, k, _output_part(newton, newton.dual, k), newton.lead[k], slack):
            return False
    update_fitted(newton)
    return True


@kernel
def take_step(newton: Newton) -> bool:
    """Take a Newton step, as far as the slope allows. Returns False if the method has failed."""
    _aim(newton)
    limit, missing = 1.0, _missing_slope(newton)
    if newton.loss.family != GAUSSIAN:
        for row in range(len(newton.guess)):
            allowed = max(LONGEST_SHIFT, abs(newton.guess[row]))
            limit = min(limit, allowed / max(abs(newton.guess_step[row]), TINY))
    first = _slope(newton) + missing
    if not abs(first) < inf:
        return False
    low, low_slope, high, high_slope, length, reached = 0.0, first, limit, 0.0, limit, 0.0
    for _ in range(MOST_BLOCK_TRIALS):
        if not _move(newton, length - reached):
            return False
        reached, slope = length, _slope(newton) + (1 - length) * missing
        if slope >= -OVERSHOOT * first and (length == limit or slope < UNDERSHOOT_LEFT * first):
            break
        if slope > 0:
            low, low_slope = length, slope
        else:
            high, high_slope = length, slope
        share = max(low_slope / max(low_slope - high_slope, TINY), LEAST_BRACKET_SHARE)
        length = low + (high - low) * min(share, 1 - LEAST_BRACKET_SHARE)
    return True
