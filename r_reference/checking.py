"""What ``check_against_r`` and ``doctor`` need from R."""

from __future__ import annotations

from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from rbridge.check.reference import Finding, Reference, SavedFit
from rbridge.errors import MissingRError, RError
from rbridge.families import Cox
from rbridge.penalties import ElasticNet, PCLasso, Penalty, SparseGroupLasso, read_penalty
from rbridge.problem import Problem

from . import advice, session
from .regression import prepare

_GRPREG_NAMES = {
    "grLasso": "group-lasso",
    "grMCP": "group-mcp",
    "grSCAD": "group-scad",
    "cMCP": "composite-mcp",
    "gel": "group-exponential",
    "gBridge": "group-bridge",
}


def describe(problem: Problem) -> Reference:
    """Say how R would fit a problem, or refuse it."""
    job = prepare(problem)
    package = f"{job.package} {session.version(job.package)}" if job.package else "plain R"
    exact = job.package in ("glmnet", "grpreg", None)
    agreement = (1e-6 if problem.form.shape == "convex" else 1e-5) if exact else 1e-4
    source = f"{package} on R {session.version('R')}"
    return Reference(source, job.call, job.departures, agreement, job.precision, job.tight)


def read_fit(path: str, problem: Problem) -> SavedFit:
    """Read a fit from an ``.rds`` file, and convert it to our scales."""
    Path(path).stat()  # a missing file is Python's error, not R's
    session.require("R")
    try:
        found = session.call("saved", "read_fit", path=path)
    except RError as error:
        raise ValueError(f"{path} is not a fit that can be checked. {error}") from None
    names, classes = (None if found[k] is None else found[k].tolist() for k in ("names", "classes"))
    package, family, call = (str(found[key][0]) for key in ("package", "family", "call"))
    coef = found["beta"].T
    intercept = found["intercept"].T.reshape(coef.shape[:2])
    penalty = _stated_penalty(package, found["setting"])
    fit = SavedFit(found["lambda"], coef, intercept, names, classes, package, family, penalty, call)
    if package == "SGL" and coef.shape[2] == problem.task.X.shape[1]:
        return _from_sgl_scales(fit, problem, bool(found["standardized"]))
    return fit


def _stated_penalty(package: str, setting: Any) -> Penalty | None:
    if setting is None:
        return None
    if package == "grpreg":
        return read_penalty(_GRPREG_NAMES[str(setting[0])])
    number = float(setting[0])
    if package == "pcLasso":
        return PCLasso(theta=number)
    return ElasticNet(number) if package == "glmnet" else SparseGroupLasso(number)


def _from_sgl_scales(fit: SavedFit, problem: Problem, standardized: bool) -> SavedFit:
    outcome, design, n = problem.outcome, problem.design, problem.task.X.shape[0]
    if standardized:
        lengths = design.scale * np.sqrt(n * np.where(design.varies, design.mean_square, 1))
        note = "SGL's columns have unit length, so its λ is multiplied by √n and its beta rescaled"
        fit = replace(fit, lambdas=fit.lambdas * np.sqrt(n), coef=fit.coef / lengths, notes=[note])
    if isinstance(outcome, Cox):  # its loss is a mean over the rows from the first death on
        dropped = outcome.y[0, outcome.time.argsort(kind="stable")].argmax()
        fit = replace(fit, lambdas=fit.lambdas * (1 - dropped / n))
    return replace(fit, intercept=fit.intercept_at(-design.center))


def examine() -> list[Finding]:
    """Try to load R, rpy2 and each package."""
    try:
        session.require("R")
    except MissingRError as error:
        broken = [Finding(name, None, str(error)) for name in ("rpy2", *advice.PACKAGES)]
        return [Finding("R", advice.installed_r()), *broken]
    findings = [Finding("R", session.version("R")), Finding("rpy2", metadata.version("rpy2"))]
    for name in advice.PACKAGES:
        version = session.version(name)
        findings.append(Finding(name, version, "" if version else advice.for_package(name)))
    return findings
