"""The loss's Hessian from the stored values of a sparse X, with no pass over all the rows.

Between a row's outputs k and l, W is ``own[k] * (δ − chances[l])``. Columns are centred afterwards.
"""

from ...machine import FloatVector, IndexVector, IntVector, Struct, kernel
from ..algebra import assign, dot
from ..columns import StandardColumns, output_of
from ..links import MULTINOMIAL
from ..loss import Loss
from ..state import State


class SparseHessian(Struct):
    """Its vectors are empty unless ``columns.by_row_cost`` is set."""

    own: FloatVector  # by output and row
    chances: FloatVector  # the same; zeros but for multinomial
    totals: FloatVector  # of W over the rows, for each pair of outputs
    row_starts: IntVector  # of X stored by row
    row_columns: IndexVector
    row_values: FloatVector
    sums: FloatVector  # by coordinate and output: W times the column, summed over the rows
    products: FloatVector  # scratch, by column and output


@kernel
def freeze_rows(hessian: SparseHessian, loss: Loss) -> None:
    """Take W from a loss whose curvature has just been frozen."""
    own, outputs, stride = hessian.own, len(loss.eta) // loss.stride, loss.stride
    if loss.family == MULTINOMIAL:
        assign(hessian.chances, 1.0, loss.mean)
        for top in range(0, len(own), stride):
            for i in range(loss.n):
                own[top + i] = loss.weights[i] * loss.mean[top + i]
    else:
        for at in range(len(own)):
            own[at] = loss.root[at] * loss.root[at]
    for k in range(outputs):
        part, summed = own[k * stride :][:stride], 0.0
        for i in range(stride):
            summed += part[i]
        for other in range(k + 1):
            shared = dot(part, hessian.chances[other * stride :])
            hessian.totals[k * outputs + other] = hessian.totals[other * outputs + k] = -shared
        hessian.totals[k * outputs + k] += summed


@kernel
def set_hessian_row(row: FloatVector, hessian: SparseHessian, state: State, place: int) -> None:
    """Set a row of Z'WZ, up to its diagonal. Earlier ones must have been set with the same W."""
    columns, coordinates, outputs = state.columns, state.active.coordinate, state.columns.outputs
    for j in range(place + 1):
        at = columns.column[coordinates[j]] * outputs + output_of(columns, coordinates[j])
        hessian.products[at] = 0.0
    column, k = columns.column[coordinates[place]], output_of(columns, coordinates[place])
    sums = hessian.sums[coordinates[place] * outputs :][:outputs]
    _add_stored_products(sums, hessian, columns, column, k)
    for j in range(place + 1):
        other, output = columns.column[coordinates[j]], output_of(columns, coordinates[j])
        center = columns.center[column]
        stored = hessian.products[other * outputs + output]
        stored -= center * hessian.sums[coordinates[j] * outputs + k]
        summed = sums[output] - center * hessian.totals[k * outputs + output]
        scale = columns.inverse_scale[column] * columns.inverse_scale[other]
        row[j] = (stored - columns.center[other] * summed) * scale


@kernel
def _add_stored_products(
    sums: FloatVector, hessian: SparseHessian, columns: StandardColumns, column: int, k: int
) -> None:
    """Set ``sums``, and add to ``products``, for a column in output k."""
    storage, outputs = columns.storage, columns.outputs
    for output in range(outputs):
        products, summed = hessian.products[output:], 0.0
        chances = hessian.chances[output * columns.stride :]
        for cell in range(storage.lines[column], storage.lines[min(column + 1, storage.p)]):
            i = storage.rows[cell]
            weight = hessian.own[k * columns.stride + i] * ((output == k) - chances[i])
            weighted = weight * storage.doubles[cell]
            summed += weighted
            for at in range(hessian.row_starts[i], hessian.row_starts[i + 1]):
                products[hessian.row_columns[at] * outputs] += weighted * hessian.row_values[at]
        sums[output] = summed
