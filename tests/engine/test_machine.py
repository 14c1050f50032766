"""Vectors, lanes and structs, as compiled code sees them."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rbridge_native.engine.algebra import add, add_dots, add_products, add_rows, dot, exponentiate
from rbridge_native.machine import (
    WIDTH,
    FlagVector,
    FloatVector,
    IntVector,
    SingleVector,
    Struct,
    entry,
    kernel,
    larger,
    largest,
    read,
    smaller,
    square_root,
    where_zero,
    with_sign,
    write,
    zeros_for,
)

Refusal = numba.core.errors.NumbaError


class Inner(Struct):
    count: int


class Sample(Struct):
    number: float
    flag: bool
    size: int
    inner: Inner
    left: FloatVector
    right: FloatVector
    out: FloatVector
    singles: SingleVector
    places: IntVector
    flags: FlagVector


@entry
def touch_every_kind_of_field(sample):
    sample.number += sample.singles[1]
    sample.flag = not sample.flag
    sample.inner.count += sample.places[1:][0] + len(sample.places[:1])
    sample.flags[1] = sample.flags[0] and sample.flag


def test_python_and_kernels_share_a_struct():
    sample = Sample(number=1.5, inner=Inner(count=2), singles=[0, 0.25], places=[7, 30])
    sample.flags = [True, False, False]
    touch_every_kind_of_field(sample)
    assert (sample.number, sample.flag, sample.size, sample.inner.count) == (1.75, True, 0, 33)
    assert sample.flags.tolist() == [True, True, False]


def test_allocating_aligns_vectors_and_keeps_what_they_held():
    sample = Sample(left=[1, 2, 3])
    sample.allocate(5, "left right")
    assert (sample.left.tolist(), sample.right.tolist()) == ([1, 2, 3, 0, 0], [0] * 5)
    assert sample.left.ctypes.data % 64 == sample.right.ctypes.data % 64 == 0


def test_a_fraction_is_not_stored_as_an_integer():
    with pytest.raises(TypeError):
        Sample(size=2.5)


def test_one_allocation_has_one_type():
    with pytest.raises(TypeError, match="left and places differ in type"):
        Sample().allocate(4, "left places")


@entry
def add_and_dot(sample):
    add(sample.left[: sample.size], 2.0, sample.right)
    return dot(sample.singles[: sample.size], sample.right)


@pytest.mark.parametrize("size", range(2 * WIDTH + 2))
def test_lanes_neither_read_nor_write_past_the_end(size):
    left, right = np.random.default_rng(size).normal(size=(2, 3 * WIDTH))
    right[size:] = np.nan
    sample = Sample(size=size, left=left.copy(), right=right, singles=right)
    assert add_and_dot(sample) == pytest.approx(right[:size] @ sample.singles[:size])
    assert_allclose(sample.left[:size], (left + 2 * right)[:size])
    assert_array_equal(sample.left[size:], left[size:])


def mix_precisions(out, singles, doubles):
    single, double = read(singles, 1), read(doubles, 0)
    write(out, 0, single * 3.0 + zeros_for(singles))
    write(out, 1, (1 - single) / double)
    write(out, 2, where_zero(larger(single, 0.0), -double, with_sign(square_root(double), single)))
    write(out, 3, largest(smaller(abs(single), double)))
    write(singles, 0, double)


def test_a_batchs_lanes_compile_to_what_numpy_gives():
    rng = np.random.default_rng(0)
    given = np.zeros((4, 16)), rng.normal(size=(2, 16)).astype("f"), rng.random((1, 16))
    compiled, plain = ([each.copy() for each in given] for _ in range(2))
    entry(mix_precisions)(*compiled)
    mix_precisions(*plain)
    for ours, numpys in zip(compiled, plain, strict=True):
        assert_allclose(ours, numpys, rtol=1e-15)


@entry
def multiply(sample):
    add_products(sample.out, sample.places, sample.left, sample.places, sample.right, 24, 5, 16)


@pytest.mark.parametrize("count", [1, 3, 4, 8, 9, 13])
def test_a_product_adds_to_the_listed_rows_alone(count):
    rng = np.random.default_rng(count)
    out, left, right = rng.normal(size=(3, 14, 24))
    rows = rng.permutation(14)[:count]
    sample = Sample(out=out.copy(), left=left, right=right, places=24 * rows)
    multiply(sample)
    out[rows, :16] += left[rows, :5] @ right[:5, :16]
    assert_allclose(sample.out, out.ravel(), atol=1e-14)


@entry
def exponentials(sample):
    exponentiate(sample.left, 1.0, sample.right)


def test_the_exponential_is_numpys_to_rounding_over_the_whole_range():
    edges = [0.0, 1e-300, 709.7, 709.8, 1e300, np.inf, -708.0, -745.0, -746.0, -np.inf, np.nan]
    x = np.concatenate([edges, np.random.default_rng(0).uniform(-760, 760, 20_000)])
    sample = Sample(left=np.empty(len(x)), right=x)
    exponentials(sample)
    with np.errstate(over="ignore"):
        assert_allclose(sample.left, np.exp(x), rtol=5e-16, atol=1e-323)


@entry
def multiply_both_ways(sample):
    add_dots(sample.out, sample.left, sample.places, sample.right)
    add_rows(sample.right, sample.left, sample.places, sample.out)


@pytest.mark.parametrize("shape", [(1, 1), (3, 7), (4, 8), (5, 9), (10, 23)])
def test_products_four_rows_at_a_time(shape):
    rng = np.random.default_rng(0)
    matrix, vector = rng.normal(size=shape), rng.normal(size=shape[1])
    sample = Sample(left=matrix, right=vector.copy(), out=np.zeros(shape[0]))
    sample.places = shape[1] * np.arange(shape[0])
    multiply_both_ways(sample)
    assert_allclose(sample.out, matrix @ vector)
    assert_allclose(sample.right, vector + matrix @ vector @ matrix)


def steps(sample):
    return sample.left[::2][0]


def counts_from_the_end(sample):
    return sample.left[-1]


def slices_from_the_end(sample):
    return len(sample.left[: -sample.size])


def assigns_a_vector(sample):
    sample.left = sample.right


def assigns_a_slice(sample):
    sample.left[:] = 0.0


def truncates(sample):
    sample.places[0] = sample.number


def stores_a_count_as_a_flag(sample):
    sample.flags[0] = sample.size


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (steps, "with a step"),
        (counts_from_the_end, "negative index"),
        (slices_from_the_end, "negative index"),
        (assigns_a_vector, "only Python may assign"),
        (assigns_a_slice, "one element at a time"),
        (truncates, "float64 cannot be stored as a int64"),
        (stores_a_count_as_a_flag, "int64 cannot be stored as a bool"),
    ],
)
def test_what_a_vector_cannot_do_is_refused_when_compiling(misuse, message):
    with pytest.raises(Refusal, match=message):
        entry(misuse)(Sample())


@kernel
def last(vector):
    return vector[-1]


def test_a_kernel_is_checked_as_an_entry_is():
    def calls_last(sample):
        return last(sample.left)

    with pytest.raises(Refusal, match="last has the negative index"):
        entry(calls_last)(Sample())
