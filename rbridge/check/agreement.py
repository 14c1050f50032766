"""The result of a check."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..arrays import Flags
from .reference import Reference
from .sides import IMPRECISE, LOCAL, NATIVE_WRONG, R_WRONG, SAME_FIT

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_MEANINGS = {
    SAME_FIT: "the coefficients are not unique, and both sets are optimal",
    IMPRECISE: "both are optimal, as closely as the R fit was solved",
    LOCAL: "both meet the conditions of this concave penalty",
    NATIVE_WRONG: "it does not meet the optimality conditions",
    R_WRONG: "it is not the solution of this problem",
}


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    """How a native fit compares with R's. Print it for a summary.

    Attributes
    ----------
    ok
        Whether, at every λ, the fits agree or both are solutions.
    table
        One row for each λ that both fits reach. ``coef_diff`` and ``fitted_diff`` are the largest
        differences in a standardised coefficient (the intercept included) and in the linear
        predictor; for gaussian they are in units of sd(y). ``objective_diff`` is native minus R,
        and NaN where no objective exists. ``kkt_native`` and ``kkt_r`` are the residuals,
        ``n_native`` and ``n_r`` the numbers of nonzero columns; then ``same_support``, ``verdict``.
    causes
        Why a fit given as ``r_fit`` is likely to differ.
    """

    model: str
    table: pd.DataFrame
    reference: Reference
    notes: list[str]
    causes: list[str]
    complete: bool = True  # the native path did not fail short of R's

    @property
    def wrong(self) -> Flags:
        """Whether either fit is wrong, at each λ."""
        return self.table["verdict"].isin([NATIVE_WRONG, R_WRONG]).to_numpy(bool)

    @property
    def ok(self) -> bool:
        return self.complete and not self.wrong.any()

    def __bool__(self) -> bool:
        return self.ok

    def summary(self) -> str:
        """Describe the comparison in words."""
        table, reference = self.table, self.reference
        worst = table.max(numeric_only=True)
        residual = f"{worst['kkt_r']:.1e}" if table["kkt_r"].notna().any() else "unknown"
        lines = [
            f"{'OK' if self.ok else 'MISMATCH'}: {self.model}, against {reference.source}",
            f"  coefficients   differ by up to {worst['coef_diff']:.1e} "
            f"(standardised; {reference.agreement:.0e} counts as equal)",
            f"  fitted values  differ by up to {worst['fitted_diff']:.1e}",
            f"  residuals      native {worst['kkt_native']:.1e}, R {residual}",
            f"  same columns   at {table['same_support'].sum()} of {len(table)} λ",
        ]
        for verdict, count in table["verdict"].value_counts().items():
            meaning = _MEANINGS.get(str(verdict))
            lines.append(
                f"  {count} of {len(table)} λ: {verdict}" + f" ({meaning})" * bool(meaning)
            )
        lines += [f"R call: {reference.call}"] * bool(reference.call)
        for heading, items in (
            ("Where it departs from the plain call", reference.departures),
            ("Likely cause", self.causes),
            ("Notes", self.notes),
        ):
            lines += [f"{heading}:", *(f"  - {item}" for item in items)] * bool(items)
        return "\n".join(lines)

    __repr__ = summary

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the differences and both residuals against λ."""
        from ..plots import plot_agreement

        return plot_agreement(self, ax=ax)
