"""The lassos into which pcLasso falls apart, once the loss's gradient in the rows is given.

A block is one group in one output. With R and C from `Tables`, and the gradient ρ, it minimises
``½‖R'b + pull‖² + Σ l1·|b|``, where ``pull`` is ``Cρ / λ`` less a proximal term's part. Here b is
the coefficients times the group's strength over λ, so a solution stays one when λ and ρ shrink
together. Each is solved exactly, a column at a time, as in Goldfarb and Idnani (1983).
"""

from math import copysign, inf, sqrt

from ..constants import DEPENDENT_COLUMN, PIVOTS_PER_COLUMN
from ..engine.algebra import add, add_dots, add_rows, assign, clear, dot
from ..engine.preconditioner.factor import Factor, delete, extend, solve
from ..machine import FloatVector, IntVector, Struct, kernel
from .gram import Gram, add_term
from .tables import Tables


class Lassos(Struct):
    tables: Tables
    l1: FloatVector  # by entry
    gram: Gram  # Σ C'PC / strength, where P projects on a block's nonzero rows of R
    factor: Factor  # of RR' in those rows; it points at one block's at a time
    # By block:
    group: IntVector
    output: IntVector
    softness: FloatVector  # 1 / strength
    sizes: IntVector  # of the nonzero part
    starts: IntVector  # of its stretch of the vectors below, which has a place for each component
    cell_starts: IntVector  # in the factor
    lead_vectors: FloatVector  # C'Pe, where e is the first component's axis
    lead_share: FloatVector  # e'Pe
    travel: FloatVector  # how far `slopes` has moved, in all
    # In the blocks' stretches:
    entries: IntVector  # the nonzero ones
    rows: IntVector  # where their rows of R start
    beta: FloatVector
    signed_l1: FloatVector
    position: FloatVector  # R'b
    slopes: FloatVector  # pull + position, whose product with a row of R is a gradient
    safe_until: FloatVector  # by coordinate: the travel up to which a zero stays optimal
    # Scratch:
    pull: FloatVector
    given: FloatVector
    direction: FloatVector
    in_rows: FloatVector
    picked: IntVector
    picked_rows: IntVector
    gradients: FloatVector


@kernel
def _part(lassos: Lassos, vector: FloatVector, k: int) -> FloatVector:
    """Return a block's stretch of a vector."""
    return vector[lassos.starts[k] : lassos.starts[k + 1]]


@kernel
def _nonzero_rows(lassos: Lassos, k: int) -> IntVector:
    return lassos.rows[lassos.starts[k] :][: lassos.sizes[k]]


@kernel
def _score_rows(lassos: Lassos, k: int) -> IntVector:
    tables, group = lassos.tables, lassos.group[k]
    return tables.score_rows[tables.first_axes[group] : tables.first_axes[group + 1]]


@kernel
def _factor_of(lassos: Lassos, k: int) -> Factor:
    lassos.factor.start, lassos.factor.size = lassos.cell_starts[k], lassos.sizes[k]
    return lassos.factor


@kernel
def _safe_until(lassos: Lassos, k: int) -> FloatVector:
    """Return ``safe_until`` by entry, for a block's output."""
    return lassos.safe_until[lassos.output[k] * len(lassos.l1) :]


@kernel
def update_position(lassos: Lassos, k: int) -> None:
    position = _part(lassos, lassos.position, k)
    clear(position)
    add_rows(position, lassos.tables.roots, _nonzero_rows(lassos, k), _part(lassos, lassos.beta, k))


@kernel
def add_fitted(out: FloatVector, lassos: Lassos, k: int, lam: float) -> None:
    """Add a block's part of the linear predictor."""
    if lassos.sizes[k]:
        position = _part(lassos, lassos.position, k)
        assign(lassos.given[: len(position)], lam * lassos.softness[k], position)
        add_rows(out, lassos.tables.scores, _score_rows(lassos, k), lassos.given)


@kernel
def _set_pull(lassos: Lassos, k: int, dual: FloatVector, center: float) -> None:
    """``dual`` is ρ / λ. The proximal term holds the first component near ``center``."""
    clear(lassos.pull[: lassos.starts[k + 1] - lassos.starts[k]])
    add_dots(lassos.pull, lassos.tables.scores, _score_rows(lassos, k), dual)
    lassos.pull[0] -= lassos.tables.proximal_share[lassos.group[k]] * center


@kernel
def _update_slopes(lassos: Lassos, k: int) -> None:
    slopes, position = _part(lassos, lassos.slopes, k), _part(lassos, lassos.position, k)
    squared = 0.0
    for i in range(len(slopes)):
        slope = lassos.pull[i] + position[i]
        squared += (slope - slopes[i]) * (slope - slopes[i])
        slopes[i] = slope
    lassos.travel[k] += sqrt(squared)


@kernel
def _nonzero_gradients(lassos: Lassos, k: int) -> FloatVector:
    """Return the gradients of the nonzero entries, in scratch."""
    gradients = lassos.given[: lassos.sizes[k]]
    assign(gradients, 1.0, _part(lassos, lassos.signed_l1, k))
    slopes = _part(lassos, lassos.slopes, k)
    add_dots(gradients, lassos.tables.roots, _nonzero_rows(lassos, k), slopes)
    return gradients


@kernel
def _worst_zero(lassos: Lassos, k: int) -> tuple[int, float, float]:
    """Return the zero entry that is furthest from optimal, how far, and its gradient."""
    tables, safe_until, travel = lassos.tables, _safe_until(lassos, k), lassos.travel[k]
    group, count = lassos.group[k], 0
    for entry in range(tables.first_entries[group], tables.first_entries[group + 1]):
        lassos.picked[count], lassos.picked_rows[count] = entry, tables.root_rows[entry]
        count += safe_until[entry] <= travel  # a branch here would be guessed wrong
    gradients = lassos.gradients[:count]
    clear(gradients)
    add_dots(gradients, tables.roots, lassos.picked_rows[:count], _part(lassos, lassos.slopes, k))
    worst, most, its_gradient = -1, 0.0, 0.0
    for i in range(count):
        entry = lassos.picked[i]
        excess = abs(gradients[i]) - lassos.l1[entry]
        safe_until[entry] = travel - excess * tables.inverse_lengths[entry]
        if excess > most:
            worst, most, its_gradient = entry, excess, gradients[i]
    return worst, most, its_gradient


@kernel
def block_residual(lassos: Lassos, k: int, dual: FloatVector) -> float:
    """Return a block's largest residual over λ, with no proximal term."""
    _set_pull(lassos, k, dual, lassos.position[lassos.starts[k]])
    _update_slopes(lassos, k)
    worst, gradients = _worst_zero(lassos, k)[1], _nonzero_gradients(lassos, k)
    for i in range(len(gradients)):
        worst = max(worst, abs(gradients[i]))
    return worst if lassos.travel[k] < inf else inf


@kernel
def solve_block(lassos: Lassos, k: int, dual: FloatVector, center: float, slack: float) -> bool:
    """Solve from the present fit, but leave zeros within ``slack``. Returns False if it cycles."""
    _set_pull(lassos, k, dual, center)
    while lassos.sizes[k]:
        _update_slopes(lassos, k)
        solve(lassos.direction, _factor_of(lassos, k), _nonzero_gradients(lassos, k))
        _, stopped = _advance(lassos, k, -1.0, 1.0)
        update_position(lassos, k)
        if not stopped:
            break
    for _ in range(PIVOTS_PER_COLUMN * (lassos.starts[k + 1] - lassos.starts[k])):
        _update_slopes(lassos, k)
        entry, excess, gradient = _worst_zero(lassos, k)
        if excess <= slack:
            return True
        if not _admit(lassos, k, entry, -copysign(1.0, gradient), excess):
            return False
        update_position(lassos, k)
    return False


@kernel
def _advance(lassos: Lassos, k: int, sign: float, longest: float) -> tuple[float, bool]:
    """Move along ``sign · direction``. Returns how far, and whether an entry's zero stopped it."""
    beta, signed_l1 = _part(lassos, lassos.beta, k), _part(lassos, lassos.signed_l1, k)
    length, leaving = longest, -1
    for i in range(lassos.sizes[k]):
        speed = -sign * lassos.direction[i] * signed_l1[i]
        gap = max(beta[i] * signed_l1[i], 0.0)
        if gap < length * speed:
            length, leaving = gap / speed, i
    add(beta[: lassos.sizes[k]], sign * length, lassos.direction)
    if leaving >= 0:
        _remove(lassos, k, leaving)
    return length, leaving >= 0


@kernel
def _admit(lassos: Lassos, k: int, entry: int, sign: float, excess: float) -> bool:
    """Move an entry off zero, while the others stay optimal. Returns False if nothing stops it."""
    value, stopped = 0.0, True
    while stopped:
        curvature = unexplained(lassos, k, entry)
        length, stopped = _advance(lassos, k, -sign, excess / curvature if curvature else inf)
        if not length < inf:
            return False
        value += length
        excess -= length * curvature
    insert(lassos, k, entry, sign * value)
    return True


@kernel
def unexplained(lassos: Lassos, k: int, entry: int) -> float:
    """Regress an entry's row of R on the nonzero ones, and return the squared length left.

    Sets ``direction`` to that regression, and ``given`` to the row that `insert` needs.
    """
    tables, size = lassos.tables, lassos.sizes[k]
    root = tables.roots[tables.root_rows[entry] :][: lassos.starts[k + 1] - lassos.starts[k]]
    clear(lassos.given[:size])
    add_dots(lassos.given, tables.roots, _nonzero_rows(lassos, k), root)
    whole = lassos.given[size] = dot(root, root)
    left = whole - solve(lassos.direction, _factor_of(lassos, k), lassos.given)
    has_room = size < len(_score_rows(lassos, k))
    return left if has_room and left > DEPENDENT_COLUMN * whole else 0.0


@kernel
def insert(lassos: Lassos, k: int, entry: int, value: float) -> None:
    """Make an entry nonzero, straight after `unexplained` has found something left of it."""
    factor, size = _factor_of(lassos, k), lassos.sizes[k]
    extend(factor, lassos.given, DEPENDENT_COLUMN * lassos.given[size])
    at = lassos.starts[k] + size
    lassos.entries[at], lassos.rows[at] = entry, lassos.tables.root_rows[entry]
    lassos.beta[at], lassos.signed_l1[at] = value, copysign(lassos.l1[entry], value)
    lassos.sizes[k], _safe_until(lassos, k)[entry] = size + 1, inf
    _change_projection(lassos, k, factor.cells[factor.start + factor.rows[size] :], 1.0)


@kernel
def _remove(lassos: Lassos, k: int, place: int) -> None:
    first, last = lassos.starts[k] + place, lassos.starts[k] + lassos.sizes[k] - 1
    row, _safe_until(lassos, k)[lassos.entries[first]] = lassos.rows[first], 0.0
    delete(_factor_of(lassos, k), place)
    for at in range(first, last):
        lassos.entries[at], lassos.rows[at] = lassos.entries[at + 1], lassos.rows[at + 1]
        lassos.beta[at], lassos.signed_l1[at] = lassos.beta[at + 1], lassos.signed_l1[at + 1]
    lassos.rows[last] = row
    _change_projection(lassos, k, lassos.factor.carry, -1.0)
    lassos.sizes[k] -= 1


@kernel
def _change_projection(lassos: Lassos, k: int, mix: FloatVector, sign: float) -> None:
    """P gains or loses the direction of a mix of the nonzero rows, which has length 1."""
    axis, in_rows = lassos.direction[: lassos.starts[k + 1] - lassos.starts[k]], lassos.in_rows
    clear(axis)
    add_rows(axis, lassos.tables.roots, _nonzero_rows(lassos, k), mix)
    clear(in_rows)
    add_rows(in_rows, lassos.tables.scores, _score_rows(lassos, k), axis)
    add_term(lassos.gram, lassos.output[k], sign * lassos.softness[k], in_rows)
    add(lassos.lead_vectors[k * len(in_rows) :][: len(in_rows)], sign * axis[0], in_rows)
    lassos.lead_share[k] += sign * axis[0] * axis[0]
