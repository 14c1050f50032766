"""Checks y, the weights and the offset, and makes an Outcome of them."""

from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Flags, Floats, Ints
from ..errors import UnsupportedError, read_flag, require_choice, some_of
from ..family_traits import FAMILIES, TRAITS
from ..inputs import as_array, column_names, read_rows, require_same_row_order
from .binary import Binomial, CLogLog, Probit
from .log_linear import Gamma, NegativeBinomial, Poisson
from .outcome import Gaussian, Multinomial, Outcome
from .responses import Responses
from .survival import Cox

KINDS: dict[str, type[Outcome]] = {
    kind.family: kind
    for kind in (
        *(Gaussian, Responses, Binomial, Probit, CLogLog, Multinomial),
        *(Poisson, NegativeBinomial, Gamma, Cox),
    )
}
MOST_CLASSES = 100


def read_outcome(
    y: Any,
    family: str,
    n_rows: int,
    sample_weight: Any = None,
    offset: Any = None,
    ties: str = "breslow",
    *,
    strata: Any = None,
    dispersion: float | None = None,
    standardize_response: bool = False,
) -> Outcome:
    """Return the checked outcome of ``n_rows`` samples."""
    require_choice("family", family, FAMILIES)
    require_choice("ties", ties, ("breslow", "efron"))
    standardize = read_flag("standardize_response", standardize_response)
    _require_own_options(family, strata, dispersion, standardize)
    kind, traits, weights = KINDS[family], TRAITS[family], _read_weights(sample_weight, n_rows)
    if traits.outputs == "response":
        values, names = _read_responses(y, n_rows)
        offset = read_offset(offset, n_rows, len(values))
        return Responses(values, weights, offset, names=names, standardize=standardize)
    if traits.two_classes and (shares := _read_shares(y, n_rows, sample_weight is not None)):
        successes, trials = shares
        return kind(
            successes[None], _read_weights(weights * trials, n_rows), read_offset(offset, n_rows, 1)
        )
    if traits.categorical:
        classes, indicators = _read_classes(y, family, n_rows)
        return kind(indicators, weights, read_offset(offset, n_rows, len(indicators)), classes)
    offset = read_offset(offset, n_rows, 1)
    if traits.target == "time":
        start, time, event = _read_survival(y, n_rows)
        codes, labels = (None, ()) if strata is None else read_strata(strata, n_rows)
        times: dict[str, Any] = {"start": start, "time": time, "ties": ties}
        return Cox(event[None], weights, offset, strata=codes, stratum_names=labels, **times)
    values = read_rows(y, "y", n_rows)
    if traits.target == "count":
        _refuse_rows(values < 0, values, f"a {family} y cannot be negative")
    elif traits.target == "amount":
        _refuse_rows(values <= 0, values, f"a {family} y must be above 0")
    if dispersion is not None:
        return NegativeBinomial(values[None], weights, offset, dispersion=float(dispersion))
    return kind(values[None], weights, offset)


def _require_own_options(family: str, strata: Any, dispersion: Any, standardize: bool) -> None:
    if strata is not None and family != "cox":
        raise UnsupportedError(
            f"strata are for the family cox, not {family}: give that variable as an unpenalised "
            "covariate, which gives each of its levels an intercept"
        )
    if standardize and family != "mgaussian":
        raise UnsupportedError(f"standardize_response is for the family mgaussian, not {family}")
    if family != "negative-binomial":
        if dispersion is not None:
            raise UnsupportedError(f"dispersion is for the family negative-binomial, not {family}")
    elif not (isinstance(dispersion, Real) and 0 < float(dispersion) < np.inf):
        raise ValueError(
            "the family negative-binomial needs a dispersion above 0, such that the variance is "
            "mean + mean² / dispersion. That is R's theta, and 1 over the dispersion of edgeR or "
            f"DESeq2; got {dispersion!r}"
        )


def _read_responses(y: Any, n_rows: int) -> tuple[Floats, np.ndarray[Any, Any]]:
    """Return (responses, n), and their names or else their positions."""
    shape = np.shape(y)
    if len(shape) != 2 or shape[1] < 2:
        raise ValueError(
            "an mgaussian y needs a column for each of two responses or more; got shape "
            f"{shape}. One response is the family gaussian"
        )
    names = column_names(y) or list(range(shape[1]))
    if len(set(names)) < len(names):
        raise ValueError(f"each response needs a name of its own; y has {some_of(names)}")
    return np.ascontiguousarray(read_rows(y, "y", n_rows, shape[1]).T), np.array(names, object)


def _read_shares(y: Any, n_rows: int, weighted: bool) -> tuple[Floats, Floats] | None:
    """Return the shares of successes and the trials behind them; None if y holds labels."""
    table = as_array(y)
    if table.shape[1:] == (2,):
        counts = read_rows(table, "a y of (failures, successes)", n_rows, 2)
        least, trials = counts.min(axis=1), counts.sum(axis=1)
        _refuse_rows(least < 0, least, "counts of failures and successes cannot be negative")
        if not trials.any():
            raise ValueError("every count of failures and successes is zero")
        return counts[:, 1] / np.where(trials > 0, trials, 1), trials
    if table.dtype.kind != "f" or declared_classes(y) is not None:
        return None
    values = read_rows(table, "y", n_rows)
    if values.min() < 0 or values.max() > 1 or not np.any(values % 1):
        return None
    distinct = np.unique(values)
    if len(distinct) <= 2 and not weighted:
        return None
    if len(distinct) <= 2 or not weighted:
        raise ValueError(
            f"y has the values {some_of(distinct.tolist())}. If they are proportions, give two "
            "columns, (failures, successes)"
            + ("" if weighted else ", or the numbers of trials as sample_weight")
            + ". If they are two classes, write them as 0 and 1"
        )
    return values, np.ones(n_rows)


def as_counts(y: Any) -> Any:
    """Return proportions as two columns, which are never taken for labels."""
    table = as_array(y)
    if table.shape[1:] == (2,):
        return y
    shares = read_rows(table, "a y of proportions", len(table))
    _refuse_rows((shares < 0) | (shares > 1), shares, "a proportion must be from 0 to 1")
    return np.column_stack([1 - shares, shares])


def read_offset(offset: Any, n_rows: int, outputs: int) -> Floats | None:
    """Return an offset with shape (outputs, n)."""
    if offset is None:
        return None
    values = read_rows(offset, "offset", n_rows, outputs if outputs > 1 else None)
    return np.ascontiguousarray(values.reshape(n_rows, outputs).T)


def read_strata(strata: Any, n_rows: int) -> tuple[Ints, tuple[str, ...]]:
    """Return each row's place among the strata's names. 1, 1.0 and "1" are one name."""
    import pandas as pd

    labels = np.asarray(strata, dtype=object)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"strata must give one label for each of the {n_rows} rows of X; got shape "
            f"{labels.shape}"
        )
    codes, distinct = pd.factorize(labels.ravel())
    if codes.min(initial=0) < 0:
        raise ValueError(f"strata has no label at row {codes.argmin()}")
    texts = [
        str(label).removesuffix(".0") if isinstance(label, float | np.floating) else str(label)
        for label in distinct
    ]
    names, places = np.unique(texts, return_inverse=True)
    return places[codes].astype(np.int64), tuple(names.tolist())


def require_matching_offset(X: Any, offset: Any, fitted_with_one: bool) -> None:
    """Refuse to predict X with an offset, or without one, unlike the fit."""
    if fitted_with_one and offset is None:
        raise ValueError("this model was fitted with an offset, so predicting needs one too")
    if offset is not None and not fitted_with_one:
        raise ValueError("this model was fitted without an offset, so predicting takes none")
    require_same_row_order(X, offset=offset)


def _refuse_rows(wrong: Flags, values: Floats, rule: str) -> None:
    if wrong.any():
        raise ValueError(f"{rule}; row {wrong.argmax()} has {values[wrong.argmax()]:g}")


def _read_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = read_rows(sample_weight, "sample_weight", n_rows)
    _refuse_rows(weights < 0, weights, "sample_weight cannot be negative")
    if not weights.any():
        raise ValueError("every sample_weight is zero")
    return weights


def declared_classes(y: Any) -> list[Any] | None:
    """The levels of a pandas categorical or a polars enum, whose order holds as in R."""
    kind = y.dtypes.iloc[0] if hasattr(y, "select_dtypes") else getattr(y, "dtype", None)
    levels: Any = getattr(kind, "categories", None)
    return list(levels) if hasattr(levels, "__len__") and len(levels) else None


def _read_classes(y: Any, family: str, n_rows: int) -> tuple[np.ndarray[Any, Any], Floats]:
    labels = as_array(y)
    if labels.dtype.kind == "U" and (labels == "nan").any():  # numpy spells out a list's NaN
        labels = np.array(y, object)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"y must have shape {(n_rows,)} to match X; got {labels.shape}")
    labels = labels.ravel()
    if labels.dtype.kind == "f":
        read_rows(labels, "y", n_rows)
    elif labels.dtype.kind == "O":
        import pandas as pd

        if (missing := pd.isna(labels)).any():
            raise ValueError(f"y has a missing label (NaN) at row {missing.argmax()}")
    try:
        classes = np.unique(labels)
    except TypeError:
        raise ValueError(f"y mixes labels of several types: {some_of(set(labels))}") from None
    if (declared := declared_classes(y)) is not None:
        classes = np.array([label for label in declared if label in classes], classes.dtype)
    two = TRAITS[family].two_classes
    most = 2 if two else MOST_CLASSES
    if not 2 <= len(classes) <= most:
        needed = "two classes" if two else f"2 to {most} classes"
        count = "one class" if len(classes) == 1 else f"{len(classes)} classes"
        raise ValueError(f"a {family} y needs {needed}; found {count}: {some_of(classes.tolist())}")
    modelled = classes[1:] if two else classes
    return classes, (modelled[:, None] == labels).astype(np.float64)


def _read_survival(y: Any, n_rows: int) -> tuple[Floats | None, Floats, Floats]:
    """Return the starts, if there are any, the times and the events."""
    table = as_array(y)
    if table.dtype.names:  # scikit-survival's records, in which the boolean field is the event
        ordered = sorted(table.dtype.names, key=lambda name: table.dtype[name].kind == "b")
        table = np.column_stack([table[name] for name in ordered])
    width = 3 if table.shape[1:] == (3,) else 2
    what = "a cox y (start, stop, event)" if width == 3 else "a cox y (time, event)"
    *starts, time, event = read_rows(table, what, n_rows, width).T.copy()
    place = "second" if starts else "first"
    _refuse_rows(time < 0, time, f"survival times (the {place} column of y) cannot be negative")
    # R's Surv also takes 1 and 2. With times of only 0 and 1, the columns may just be swapped.
    if event.max() == 2 and np.isin(event, (1, 2)).all() and not np.isin(time, (0, 1)).all():
        event -= 1
    rule = "events (the last column of y) must be 0 for censored and 1 for observed, or 1 and 2"
    _refuse_rows((event != 0) & (event != 1), event, rule)
    if starts and (empty := starts[0] >= time).any():
        row = empty.argmax()
        raise ValueError(
            f"each start (the first column of y) must be before its stop; row {row} has "
            f"({starts[0][row]:g}, {time[row]:g}]"
        )
    return starts[0] if starts else None, time, event
